import pytest

from tests.ingest.reading import read, refusal

SALES = (
    "month,sku,range,dept_id,size,note,v | 2020-01,a,tea,7,250,,1 | 2020-02,a,tea,7,250,late,2 | "
    "2020-01,b,,8,500,new,3 | 2020-02,b,,8,500,ok,4"
)


def attributes(content, **options):
    return {series.id: series.attributes for series in read(content, **options)[0]}


def test_ids_and_constant_labels_are_attributes():
    assert attributes(SALES, value_columns=["v"]) == {
        "a": {"sku": "a", "range": "tea", "dept_id": "7"},
        "b": {"sku": "b", "dept_id": "8"},
    }


def test_the_reading_names_the_attributes():
    reading = read(SALES, value_columns=["v"])[1]
    assert reading.attribute_columns == ["sku", "range", "dept_id"]
    roles = [column.role for column in reading.columns]
    assert roles == ["time", "id", "attribute", "attribute", "ignored", "ignored", "value"]


def test_a_named_attribute_may_be_a_number_and_takes_its_last_text():
    assert attributes(SALES, attribute_columns=["size,note"]) == {
        "a": {"size": "250", "note": "late"},
        "b": {"size": "500", "note": "ok"},
    }


def test_attributes_can_be_turned_off():
    assert attributes(SALES, value_columns=["v"], attribute_columns=["none"]) == {"a": {}, "b": {}}


@pytest.mark.parametrize(
    "content",
    [
        "land,fruit,2020,2021 | DE,fig,1,2 | ,pear,1,2 | FR,fig,1,2 | ,pear,1,2",
        "land,fruit,year,v | DE,fig,2020,1 | ,,2021,2 | ,pear,2020,1 | ,,2021,2 | "
        "FR,fig,2020,1 | ,,2021,2 | ,pear,2020,1 | ,,2021,2",
    ],
)
def test_a_pivot_tables_labels_hold_for_the_rows_below(content):
    assert attributes(content)["FR/pear"] == {"land": "FR", "fruit": "pear"}


def test_a_long_text_is_no_attribute():
    content = "month,about,v | 2020-01,{0},1 | 2020-02,{0},2".format("x" * 501)
    assert attributes(content) == {"v": {}}
    assert refusal(content, attribute_columns=["about"]).code == "limit_exceeded"
