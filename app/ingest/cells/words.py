"""What tables call months, periods, ids, gaps and totals, in the commoner languages."""

import re
import unicodedata
from functools import lru_cache

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar marz april mai juni juli august september oktober november dezember",
    "janner feber maerz april mai juni juli august september oktober november dezember",
    "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januari februari marts april maj juni juli augusti september oktober november desember",
    "januari februari maret april mei juni juli agustus september oktober november desember",
    "styczen luty marzec kwiecien maj czerwiec lipiec sierpien wrzesien pazdziernik listopad "
    "grudzien",
    "ocak subat mart nisan mayıs haziran temmuz agustos eylul ekim kasım aralık",
    "январь февраль март апрель маи июнь июль август сентябрь октябрь ноябрь декабрь",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
# Full names and their usual abbreviations. Where two languages clash, the earlier one wins.
MONTHS = {"mrz": 3, "mrt": 3} | {
    name[:length]: number
    for names in reversed(_MONTH_NAMES)
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}


def _lookup(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, text in words.items() for word in text.split()}


PERIOD_MARKS = _lookup(
    q="q qtr quarter quartal kwartaal kvartal t trim trimestre 季度 분기 кв",
    w="w wk week kw cw woche semaine semana 周 週 주",
    h="h s half semester semestre",
    m="m mm 月 월",
)
FILLERS = _lookup(
    weekday="mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday "
    "saturday sunday mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag "
    "sonntag lundi mardi mercredi jeudi vendredi samedi dimanche",
    other="st nd rd th er of de del fy cy x y yr 年 年第 年度 日 년 일 г",
)
CALENDAR_PARTS = _lookup(
    year="year yr yyyy jahr annee an ano anio anno jaar ar rok yıl tahun год 年 年份 年度 년 연도",
    quarter="quarter qtr quartal trimestre kwartaal kvartal квартал 季度 분기",
    month="month mon mo mnth mm monat mois mes mese maand manad miesiac bulan месяц 月 月份 월",
    week="week wk kw woche kalenderwoche semaine semana settimana неделя 周 주",
    day_of_year="doy yday dayofyear",
    day="day dy dd tag jour dia giorno dag день 日 일",
    hour="hour hr hh he stunde heure hora ora uur час 时 時 시",
    minute="minute min mn minuto 分",
)
ERAS = {"r": 2018, "令和": 2018, "h": 1988, "平成": 1988, "s": 1925, "昭和": 1925}  # Their year 0.
_TIME_WORDS = _lookup(
    time="date dates datetime time timestamp ts ds dt t period epoch unix datum zeit zeitraum "
    "periode periodo fecha data tarih tanggal дата период время 日期 时间 時間 日付 年月 年月日 "
    "날짜 일자 시점 yyyymm yyyymmdd yearmonth yearweek fy cycle"
)
_BESIDE_TIME = {"ms", "s", "utc", "id", "idx", "index", "step", "in", "cycles"}
_BESIDE_PART = "fiscal calendar iso of the number num no nr name id code ending order arrival date"
_OTHER_FORMS_OF_DATE = {"weekday", "dayofweek", "unix", "unixtime"}
_PARTS_OF_PARTS = {("day", "month"), ("week", "year"), ("month", "year"), ("hour", "day")}
_COUNTER_WORDS = _lookup(counter="index idx step rownames row no nr n obs unnamed instant")
_CODE_WORDS = _lookup(code="id code key no nr nbr sku ean upc zip fips")
_ENTITY_WORDS = _lookup(
    entity="store shop item product article series dept department branch site station region "
    "customer account sensor meter location warehouse firm subject patient filiale artikel"
)
_DAY_PERIOD_WORDS = _lookup(period="period periode periodo interval slot sp isp ptu hh halfhour")
_GAP_MARKS = (
    "na n/a n.a. n.a nan null none nil missing nd n.d. n/d k.a. #n/a #nv #na <na> \\n x (x) (na) "
    ". .. ... .... … - -- --- – — − : ? * ** *** **** ***** /"
)
MISSING = frozenset(_GAP_MARKS.split())
TOTALS = (
    r"(?i)^\W*((grand|sub|overall)[ -]?)?(totals?|totale|totaal|totaux|sum|summe|suma|somme|gesamt"
    r"\w*|insgesamt|ergebnis|average|mean|avg|итого|всего|合计|总计|合計|総計|합계)(\W|$)|\Wtotal$"
)


def folded(text: str) -> str:
    """In small letters, without accents, and with full-width forms as plain ones."""
    if text.isascii():
        return text.lower()
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).lower()


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*", "", name[:100]))
    return tuple(re.findall(r"[^\W\d_]+", folded(name)))


def calendar_part(name: str) -> str | None:
    """`year` for names such as Year and fiscal_year, but not for sales_last_year."""
    words = [word for word in words_of(name) if word not in _BESIDE_PART.split()]
    words = ["doy"] if words == ["day", "year"] else words
    if len(words) == 2 and (words[0], words[1]) in _PARTS_OF_PARTS:
        words.pop()
    return CALENDAR_PARTS.get(words[0]) if len(words) == 1 else None


def names_time(name: str) -> bool:
    words = words_of(name)
    if any(word in ("date", "datum", "timestamp", "datetime", "fecha") for word in words):
        return True
    is_time = [word in _TIME_WORDS or word in CALENDAR_PARTS for word in words]
    rest = {word for word, flag in zip(words, is_time, strict=True) if not flag}
    is_named = calendar_part(name) is not None or (any(is_time) and rest <= _BESIDE_TIME)
    return is_named and not _is_numbered(name)


def repeats_the_date(name: str) -> bool:
    """For Year or day_of_month, but not for min, mm and the like, which also name measures."""
    is_clear = len(name) > 2 or not name.isascii() or name.lower() == "yr"
    is_form = "timestamp" in words_of(name) or "".join(words_of(name)) in _OTHER_FORMS_OF_DATE
    return is_clear and (is_form or calendar_part(name) not in (None, "minute"))


def names_day_period(name: str) -> bool:
    words = words_of(name)
    return any(word in _DAY_PERIOD_WORDS for word in (*words, "".join(words)))


def names_counter(name: str) -> bool:
    """For the names of row numbers, and for a first column that has no name."""
    is_counter = all(word in _COUNTER_WORDS for word in words_of(name)) and not name.isdigit()
    return is_counter or name == "column 1"


def _is_numbered(name: str) -> bool:
    """A column `sku` holds ids, whereas `sku-1` holds the figures of one. Nor is `t1` time."""
    return bool(re.search(r"^\d|\d$", name))


def names_code(name: str) -> bool:
    return not _is_numbered(name) and any(word in _CODE_WORDS for word in words_of(name)[-1:])


def names_entity(name: str) -> bool:
    words = [word for word in words_of(name) if word not in ("name", "number", "num")]
    is_entity = len(words) == 1 and words[0] in _ENTITY_WORDS
    return names_code(name) or (is_entity and not _is_numbered(name))
