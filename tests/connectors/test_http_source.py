import time
from itertools import chain, repeat
from posixpath import normpath
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.connectors.http_source import fetch_file
from app.errors import ConnectionFailed, InvalidInput, LimitExceeded
from app.outbound.deadline import Deadline
from app.settings import Limits
from tests.sources import FileServer

OK = b"HTTP/1.1 200 OK\r\n"
LIMITS = Limits(max_body_bytes=100_000)


@pytest.fixture(scope="module")
def files():
    with FileServer() as running:
        yield running


def fetched(files, path, seconds=60):
    return fetch_file(f"{files.url}/exports", path, LIMITS, Deadline(seconds))


def test_the_base_gives_the_folder_the_login_and_a_token(files):
    files.files["/exports/2024/s%C3%BCd%20west.csv"] = b"a,b"
    base = f"http://me:p%40ss@{files.address}/exports/?token=t"
    assert fetch_file(base, "2024/süd west.csv?store=7", LIMITS, Deadline(60)) == b"a,b"
    request = files.requests[-1]
    assert request.path.endswith(".csv?token=t&store=7")
    assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="
    assert request.headers["Host"] == files.address


@pytest.mark.parametrize(
    "path",
    [
        *("../a", "a/../../b", "..", "/a", "//{host}/a", "http://{host}/a", "..\\a", "..;/a"),
        *("%2e%2e/a", "..%2fa", "%252e%252e/a", "a\r\nHost: b"),
    ],
)
def test_a_path_cannot_leave_its_base(files, path):
    before = len(files.requests)
    with pytest.raises(InvalidInput, match="beneath"):
        fetched(files, path.format(host=files.address))
    assert len(files.requests) == before


@given(st.lists(st.sampled_from([*"./?#@\\ a%", "..", "%2e", "%2F", "%25", "2e"]), max_size=8))
def test_whatever_path_is_sent_lies_beneath_the_base(files, pieces):
    with pytest.raises((InvalidInput, ConnectionFailed)):
        fetched(files, "".join(pieces))
    for request in files.requests[-1:]:
        decoded = unquote(unquote(request.path.partition("?")[0]))
        assert (normpath(decoded) + "/").startswith("/exports/")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"HTTP/1.1 302 Found\r\nLocation: /exports/b\r\n\r\n", "Redirects are not followed"),
        (b"HTTP/1.1 404 Not Found\r\n\r\n", "got 404"),
        (OK + b"Content-Length: 100\r\n\r\na,b\n1,2\n", "cut short"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\na,b\n\r\n", "cut short"),
        (b"not HTTP\r\n", "connection failed"),
    ],
)
def test_a_reply_that_is_not_the_whole_file_is_refused(files, reply, message):
    files.files["/exports/a"] = lambda: [reply]
    with pytest.raises(ConnectionFailed, match=message):
        fetched(files, "a")
    assert files.requests[-1].path == "/exports/a"


def test_a_huge_an_endless_and_a_trickling_reply_are_cut_off(files):
    def trickle():
        yield OK + b"\r\n"
        while True:
            time.sleep(0.02)
            yield b"1"

    files.files["/exports/huge"] = lambda: [OK + b"Content-Length: 999999999999\r\n\r\n"]
    files.files["/exports/endless"] = lambda: chain([OK + b"\r\n"], repeat(b"1\n" * 1000))
    files.files["/exports/trickle"] = trickle
    for path in ("huge", "endless"):
        with pytest.raises(LimitExceeded, match="FORECASTD_MAX_BODY_BYTES"):
            fetched(files, path)
    with pytest.raises(TimeoutError):
        fetched(files, "trickle", seconds=0.2)
