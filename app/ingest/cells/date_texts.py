"""Taking one written date apart. What its numbers mean is for the whole column to settle."""

import re
from itertools import pairwise

from app.forecasting.series.times import HOUR, MINUTE, SECOND
from app.ingest.cells.words import ERAS, FILLERS, MONTHS, PERIOD_MARKS, folded

TIME_OF_DAY = re.compile(
    r"(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?|(?= ?[ap]\.?m))(?: ?([ap])\.?m\.?| uhr)?"
    r" ?(z|utc|gmt)? ?(?:([+-])(\d\d?)(?::?(\d\d))?)?",
    re.ASCII,
)
_TIME_START = re.compile(
    r"(?:(?<=\d)t|(?<=[a-z]\d{4}):|[ ,_]+)(?=\d\d?(?::\d\d| ?[ap]\.?m\b))", re.ASCII
)
_COMPACT = re.compile(r"(\d{8})[t _]?(\d\d)(\d\d)?(\d\d)?(z?)", re.ASCII)
_FOOTNOTE = re.compile(r"\s*(\(\D{1,12}\)|\[.{1,12}\]|\*+|(?<=\d) ?[pre]|(?<=\d{4})\.0)$")
# The end of a range of days, or the name of an offset.
_TAIL = re.compile(r"(?<=.{8})(/\d{4}-\d\d-\d\d| (-|–|to|bis) \d.{4,}|(?<=[+-]\d{4}) \(.*)$")
# A Japanese era and its year. A bare letter needs a whole date, since H1.20 is a half year.
_ERA = re.compile(r"^([rhs](?=\d\d?[./-]\d\d?[./-]\d)|令和|平成|昭和)(\d\d?|元)")
_PART = re.compile(r"[12]\d{3}|\d\d?", re.ASCII)
_TOKEN = re.compile(r"[0-9]+|[^\W0-9_]+")
_PUNCTUATION = re.compile(r"[\w\s./,'’–-]+")


def split_time(text: str) -> tuple[str, str]:
    """The date, and the time of day with its offset if there is one."""
    text = _TAIL.sub("", folded(text[:80]))
    text = _ERA.sub(lambda era: str(ERAS[era[1]] + int(era[2].replace("元", "1"))), text)
    if compact := _COMPACT.fullmatch(text):
        day, hour, minute, second, zone = compact.groups()
        return day, f"{hour}:{minute or '00'}:{second or '00'}{zone}"
    start = _TIME_START.search(text)
    return (text[: start.start()], text[start.end() :]) if start else (text, "")


def time_of_day(text: str) -> tuple[int, int | None] | None:
    """Microseconds since midnight, and the offset from UTC."""
    if not (parts := TIME_OF_DAY.fullmatch(text)):
        return None if text else (0, None)
    hour, minute, second = (int(part or 0) for part in parts.group(1, 2, 3))
    if max(minute, second) > 59 or hour > (12 if parts[5] else 24) or int(parts[8] or 0) > 14:
        return None
    if parts[5]:
        hour = hour % 12 + 12 * (parts[5] == "p")
    offset = 0 if parts[6] else None
    if parts[7]:
        offset = int(parts[7] + "1") * (int(parts[8]) * HOUR + int(parts[9] or 0) * MINUTE)
    fraction = int((parts[4] or "")[:6].ljust(6, "0"))
    return hour * HOUR + minute * MINUTE + second * SECOND + fraction, offset


def date_parts(day: str) -> tuple[str, list[int]]:
    """A letter for the kind of each number in a date, and the numbers. No date has none.

    Y is four digits, N two and n one. m, q, w and h are a month, quarter, week or half year that is
    marked as such. `day` is the first half of what `split_time` gives.
    """
    day = _FOOTNOTE.sub("", day)
    is_plain = _PUNCTUATION.fullmatch(day) and day[0] != "-"
    tokens = [token for token in _TOKEN.findall(day) if token not in FILLERS] if is_plain else []
    if len(tokens) == 1 and len(digits := tokens[0]) in (6, 8) and digits.isdecimal():
        tokens = list(filter(None, (digits[:4], digits[4:6], digits[6:])))
    kinds, numbers, mark = "", [], ""
    for token, following in pairwise([*tokens, ""]):
        kind = PERIOD_MARKS.get(token, "")
        marked = r"0?\d" if kind in ("q", "h") else r"0?\d\d?"
        if _PART.fullmatch(token):
            kinds, mark = kinds + (mark or " nN Y"[len(token)]), ""
            numbers.append(int(token))
        elif token in MONTHS:
            kinds += "m"
            numbers.append(MONTHS[token])
        # A mark comes before its number in Q1 and W05, and after it in 1Q20 and 1月.
        elif kind and token.isascii() and re.fullmatch(marked, following):
            mark = kind
        elif kind and kinds.endswith(("n", "N")):
            kinds = kinds[:-1] + kind
        else:
            return "", []
    return (kinds, numbers) if len(kinds) <= 3 else ("", [])


def looks_like_date(text: str) -> bool:
    day, time = split_time(text)
    kinds = date_parts(day)[0]
    return (len(kinds) > 1 or kinds == "Y") and time_of_day(time) is not None


def period_of_year(text: str) -> str | None:
    """m, q, w or h, for a label such as March or Q1."""
    kinds = date_parts(folded(text[:40]))[0]
    return kinds if kinds in ("m", "q", "w", "h") else None


def pattern_of(text: str, order: str) -> str:
    """A pattern in the manner of strptime that reads `text` in this order of parts."""
    day, time = split_time(text)
    day, letters = _FOOTNOTE.sub("", day), iter(order)

    def directive(token: re.Match[str]) -> str:
        word = token[0]
        if not word.isdigit() and (word not in MONTHS or word in FILLERS):
            return word.upper() if len(word) == 1 else word
        if word.isdigit() and len(word) > 4:
            return "".join({"y": "%Y", "w": "%V"}.get(letter, f"%{letter}") for letter in letters)
        letter = next(letters, "")
        if letter == "y":
            return "%Y" if len(word) == 4 else "%y"
        return {"w": "%V"}.get(letter, f"%{letter}") if word.isdigit() else "%b"

    pattern = _TOKEN.sub(directive, day)
    if parts := TIME_OF_DAY.fullmatch(time):
        pattern += (" %I:%M" if parts[5] else " %H:%M") + (":%S" if parts[3] else "")
        pattern += (" %p" if parts[5] else "") + ("%z" if parts[6] or parts[7] else "")
    return pattern


def order_of(pattern: str) -> str:
    """The order of the date's parts in a pattern: dmy for %d.%m.%Y."""
    letters = {"Y": "y", "G": "y", "b": "m", "B": "m", "e": "d", "V": "w", "U": "w", "F": "ymd"}
    directives = re.findall(r"%-?([^HIMSfpzZaAT%])", pattern)
    return "".join(letters.get(letter, letter) for letter in directives)
