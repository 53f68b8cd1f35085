import pytest

from tests.ingest.reading import JAN, TWO, read, refusal, rows, summary


@pytest.mark.parametrize("ids", [("00123", "123"), ("7", "8"), ("NA", "null"), ("#1", "=2")])
def test_ids_stay_as_they_were_written(ids):
    content = "who,month,v | {0},2020-01,1 | {0},2020-02,2 | {1},2020-01,3 | {1},2020-02,4"
    assert summary(content.format(*ids)) == dict(zip(ids, TWO.values(), strict=True))


def test_several_id_and_value_columns_are_joined():
    content = "month,store,item,sold,price | " + rows(
        8, lambda n: f"2020-0{n // 4 + 1},{n % 2 + 1},{n // 2 % 2 + 1},{10 + n},{n}.5"
    )
    found = summary(content)
    assert list(found)[:3] == ["1/1/sold", "1/1/price", "2/1/sold"]
    assert found["2/2/sold"] == (JAN, "MS", [13, 17])
    assert list(summary(content, value_columns=["SOLD"])) == ["1/1", "2/1", "1/2", "2/2"]


def test_unique_id_is_an_id_even_alone():
    assert list(summary("unique_id,ds,y | 7,2020-01-01,1 | 7,2020-01-02,2")) == ["7"]


def test_neither_a_quantity_nor_a_comment_explains_a_repeated_date():
    days = rows(20, lambda n: f"2020-01-{n + 1:02},{n % 3},{n}.5,ok")
    error = refusal(f"date,units,price,note | {days} | 2020-01-01,1,9.5,late")
    assert (error.code, "Rows 2 and 22" in error.message) == ("duplicate_timestamp", True)


def test_stores_that_follow_each_other_are_not_joined_unasked():
    content = "date,store,v | " + rows(8, lambda n: f"2020-01-0{n + 1},{'ab'[n // 4]},{n}")
    assert refusal(content).code == "ambiguous_ids"
    assert list(summary(content, id_columns=["none"])) == ["v"]


def test_an_empty_label_is_filled_in_only_where_the_rows_need_it():
    content = "state,land,2020,2021 | Bavaria,DE,1,2 | ,FR,1,2 | ,IT,1,2 | Saxony,DE,1,2 | ,ES,1,2"
    assert list(summary(content))[:2] == ["Bavaria/DE", "/FR"]
    pivot = "land,fruit,2020,2021 | DE,fig,1,2 | ,pear,1,2 | FR,fig,1,2 | ,pear,1,2"
    assert list(summary(pivot)) == ["DE/fig", "DE/pear", "FR/fig", "FR/pear"]


def test_the_ids_leave_no_row_without_a_name():
    content = "province,land,2020,2021 | ,Peru,1,2 | Anhui,China,3,4 | Hubei,China,5,6"
    assert list(summary(content)) == ["/Peru", "Anhui/China", "Hubei/China"]


@pytest.mark.parametrize(("header", "line"), [("series,time_idx", "{},{}"), ("store", "{}")])
def test_numbered_series_without_dates_are_not_joined_end_to_end(header, line):
    body = rows(8, lambda n: line.format(n // 4, n % 4) + f",{n}.5")
    assert summary(f"{header},v | {body}") == {"0": [0.5, 1.5, 2.5, 3.5], "1": [4.5, 5.5, 6.5, 7.5]}


@pytest.mark.parametrize("name", ["sku-{}", "Store {}", "ID_{}", "{} item"])
def test_columns_named_after_numbered_things_are_series(name):
    one, two = name.format(1), name.format(2)
    content = f"date,{one},{two} | 2020-01-01,0,3 | 2020-01-02,0,4"
    assert summary(content) == {one: (JAN, "D", [0, 0]), two: (JAN, "D", [3, 4])}


def panel(header, lengths, line="{unit},{cycle},{unit}{cycle}.5"):
    steps = [(unit, n + 1) for unit, length in enumerate(lengths, 1) for n in range(length)]
    return " | ".join([*header, *(line.format(unit=unit, cycle=n) for unit, n in steps)])


UNITS = {"1": [11.5, 12.5, 13.5], "2": [21.5, 22.5, 23.5, 24.5, 25.5]}


@pytest.mark.parametrize("counter", ["cycle", "time_in_cycles", "t"])
def test_a_named_counter_that_restarts_gives_a_series_for_each_unit(counter):
    assert summary(panel([f"unit,{counter},sensor"], [3, 5])) == UNITS
    uneven = summary(panel([f"unit,{counter},sensor"], [3, 3, 3, 12]))
    assert [len(values) for values in uneven.values()] == [3, 3, 3, 12]


@pytest.mark.parametrize(
    ("header", "names"), [(["motor,lap,heat"], ("motor", "lap")), ([], ("column 1", "column 2"))]
)
def test_any_other_counter_that_restarts_is_asked_about(header, names):
    content = panel(header, [3, 5])
    assert f"{names[1]!r} counts up and starts again" in refusal(content).message
    assert summary(content, id_columns=names[:1], time_column=names[1]) == UNITS
    assert len(summary(content, time_column="none", id_columns=["none"])) == 3


@pytest.mark.parametrize("line", ["{unit},{cycle}.5", "m{unit},{cycle}.5"])
def test_blocks_of_rows_without_a_counter_are_not_joined_unasked(line):
    content = panel(["motor,heat"], [4, 5], line)
    assert "column 'motor' changes" in refusal(content).message
    assert [len(v) for v in summary(content, id_columns=["motor"]).values()] == [4, 5]


def test_row_numbers_do_not_hold_blocks_of_rows_together():
    content = ",motor,heat | " + rows(8, lambda n: f"{n},{n // 4},{n}.5")
    assert "column 'motor' changes" in refusal(content).message


def test_a_no_break_space_in_an_id_does_not_part_its_series():
    content = "month,who,v | 2020-01,a\xa0b,1 | 2020-01,c,3 | 2020-02,a b,2 | 2020-02,c,4"
    assert summary(content) == {"a b": TWO["a"], "c": TWO["b"]}


def test_a_long_number_that_repeats_is_a_label_and_one_that_varies_is_a_value():
    body = rows(8, lambda n: f"2020-01-0{n // 2 + 1},87000000000{n % 2}1,{10**13 + n}")
    found = summary(f"date,gtin,bytes | {body}")
    assert list(found) == ["8700000000001", "8700000000011"]
    assert found["8700000000001"][2] == [10**13 + n for n in (0, 2, 4, 6)]


def test_terms_such_as_3m_are_ids_and_not_millions():
    body = rows(6, lambda n: f"2020-01-0{n // 2 + 1},{3 + n % 2 * 3}M,{n}.5")
    assert list(summary(f"date,term,rate | {body}")) == ["3M", "6M"]


@pytest.mark.parametrize("odd", ["NORTH", "north.", "ｎｏｒｔｈ"])
def test_ids_that_look_alike_are_reported(odd):
    body = rows(6, lambda n: f"2020-01-0{n // 2 + 1},{['north', 'south'][n % 2]},1")
    (repair,) = read(f"date,shop,v | {body} | 2020-01-04,{odd},1")[1].repairs
    assert (repair.code, odd in repair.message) == ("similar_id", True)
