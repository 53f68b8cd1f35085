import pytest

from tests.ingest.reading import JAN, read, refusal, rows, summary


@pytest.mark.parametrize(
    ("header", "line"), [("yyyymm,v", "{}{:02},{}"), ("year,period,v", "{},M{:02},{}")]
)
def test_a_thirteenth_month_is_the_total_of_its_year(header, line):
    months = rows(26, lambda n: line.format(2020 + n // 13, n % 13 + 1, n))
    assert summary(f"{header} | {months}") == {"v": (JAN, "MS", [*range(12), *range(13, 25)])}


def test_years_and_quarters_beside_their_own_months_are_totals():
    months = rows(12, lambda n: f"2020-{n + 1:02},{n}")
    content = f"period,v | 2020,66 | 2020 Q1,3 | 2020 Q2,12 | {months}"
    assert summary(content) == {"v": (JAN, "MS", list(range(12)))}
    assert [row.row for row in read(content)[1].skipped_rows] == [2, 3, 4]
    assert refusal(content.replace("2020 Q", "2019 Q")).code == "unreadable_date"
    assert refusal(content.replace("2020-05", "2020")).code == "unreadable_date"


def test_a_thirteenth_period_of_accounts_is_neither_a_total_nor_a_week():
    periods = rows(26, lambda n: f"{2020 + n // 13},{n % 13 + 1},{n}")
    assert "'2020-13'" in refusal(f"year,period,v | {periods}").message


@pytest.mark.parametrize("is_above", [False, True])
def test_an_undated_row_that_sums_its_block_is_a_subtotal(is_above):
    def block(shop, size):
        months, total = (
            rows(3, lambda n: f"{shop};2020-0{n + 1};{size},5"),
            f"{shop} yht.;;{3 * size + 1},5",
        )
        return f"{total} | {months}" if is_above else f"{months} | {total}"

    content = f"shop;month;v | {block('a', 1)} | {block('b', 2)} | {block('c', 4)}"
    assert summary(content)["b"] == (JAN, "MS", [2.5] * 3)
    assert [row.reason for row in read(content)[1].skipped_rows] == ["It is a total."] * 3
    assert refusal(content.replace(";;7,5", ";;7,9")).code == "unreadable_date"


@pytest.mark.parametrize("odd", ["2020-02-30", "03/01/2020", "soon", ""])
def test_a_row_with_a_bad_date_can_be_skipped(odd):
    content = f"date,v | 2020-01-01,1 | 2020-01-02,2 | {odd},3 | 2020-01-04,4 | 2020-01-05,5"
    assert summary(content, bad_dates="skip") == {"v": (JAN, "D", [1, 2, None, 4, 5])}
    assert [row.row for row in read(content, bad_dates="skip")[1].skipped_rows] == [4]
