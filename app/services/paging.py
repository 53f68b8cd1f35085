"""Pages of series, whose cursor is a position."""


def page_of_positions(cursor: str | None, limit: int, total: int) -> tuple[range, str | None]:
    """The positions on a page of series, and the next page's cursor."""
    first = int(cursor or 0)
    end = min(first + limit, total)
    return range(first, end), str(end) if end < total else None
