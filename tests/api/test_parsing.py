import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.parsing import parse_json
from app.schemas.series import compact

EIGHT = "1,2,3,4,5,6,7,8"


def outcome(parse, body):
    """In a form that tells arrays from lists, and zero from minus zero."""
    try:
        return json.dumps(parse(body), default=lambda array: {"array": array.tolist()})
    except ValueError as error:
        return repr(error)


def assert_as_pythons_parser(body):
    reference = partial(json.loads, object_hook=partial(compact, {}))
    assert outcome(parse_json, bytearray(body)) == outcome(reference, body)


def test_values_become_arrays_with_nan_for_null():
    (series,) = parse_json(b'[{"values" : [null, %s]}]' % EIGHT.encode())
    np.testing.assert_array_equal(series["values"], [np.nan, *range(1, 9)])


@pytest.mark.parametrize(
    "last",
    [
        *("-0", "-0.0", "1e-400", "1e400", "9" * 25, "9" * 400, "NaN", "-Infinity", "true"),
        *('"2.5"', '"]"', '"n/a"', "[1]", "{}", "", "01", "1.", "\f1"),
    ],
)
def test_an_unusual_value_is_read_as_python_reads_it(last):
    assert_as_pythons_parser(f'[{{"values":[{EIGHT},{last}]}},{{"values":[{EIGHT}]}}]'.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '{"a\\"values":[%s]}',
        '{"id":"\\"values\\":[%s]"}',
        '{"id":"-Infinity","floor":-Infinity,"values":[%s],"above":Infinity}',
        '{"values":[0,%s],"values":[1],"regressors":{"values":[2,3,4,5,6,7,8,9]}}',
        '{"values":[%s],\n "horizon": }',
        '{"id":"a"values":[%s]}',
        '{"values":[%s',
    ],
)
def test_what_surrounds_the_values_is_read_as_python_reads_it(text, encoding):
    assert_as_pythons_parser((text % EIGHT).encode(encoding))


@given(st.lists(st.floats() | st.integers() | st.none(), min_size=7), st.sampled_from([None, 1]))
def test_any_numbers_are_read_exactly(values, indent):
    assert_as_pythons_parser(json.dumps({"series": [{"values": values}]}, indent=indent).encode())
