"""Only `send` connects, and whenever it is called every name leads to our own receiver."""

import base64
import hmac
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from ipaddress import ip_address

import pytest

from app.errors import CannotStart, InvalidInput
from app.outbound import webhooks
from app.outbound.targets import Targets, is_public
from app.outbound.webhooks import check_url, new_secret, send
from tests.receivers import Receiver

SECRET, LOOPBACK = new_secret(), Targets(["127.0.0.1"])


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """Stands in for the DNS: any name has the `addresses`, and is noted in `asked`."""

    def getaddrinfo(host, port, *_, **__):
        getaddrinfo.asked.append(host)
        return [
            (socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port))
            for address in getaddrinfo.addresses
        ]

    getaddrinfo.addresses, getaddrinfo.asked = ["127.0.0.1"], []
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return getaddrinfo


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def test_only_addresses_on_the_open_internet_are_public():
    closed = (
        "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.1 172.16.0.1 192.0.0.9 192.168.1.1 "
        "198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::a00:1 64:ff9b::a00:1 2001::1 2002:a00:1:: "
        "fc00::1 fe80::1 fec0::1 ff02::1"
    )
    assert [text for text in closed.split() if is_public(ip_address(text))] == []
    assert all(is_public(ip_address(text)) for text in ("11.0.0.1", "172.32.0.1", "2a00::1"))


@pytest.mark.parametrize("addresses", [["10.0.0.1"], ["11.0.0.1", "10.0.0.1"], ["::ffff:10.0.0.1"]])
def test_a_private_address_needs_the_operators_leave(resolver, addresses):
    resolver.addresses = addresses
    for allowed in ([], ["10.1.0.0/16", "other.test"]):
        with pytest.raises(InvalidInput, match="FORECASTD_WEBHOOK_ALLOW"):
            Targets(allowed).resolve("app.test")
    for allowed in (["10.0.0.0/8"], ["10.0.0.1"], ["App.test"]):
        assert Targets(allowed).resolve("app.test") == addresses


@pytest.mark.parametrize("entry", ["http://app", "app:8000", "10.0.0.0/33", "10.0.0", "*"])
def test_a_malformed_allowance_stops_the_start(entry):
    with pytest.raises(CannotStart, match="FORECASTD_WEBHOOK_ALLOW"):
        Targets([entry])


def test_a_name_that_turns_private_after_it_was_set_is_refused_on_sending(resolver, receiver):
    url = f"http://app.test:{receiver.port}/"
    resolver.addresses = ["11.0.0.1"]
    check_url(url, Targets([]))
    resolver.addresses = ["127.0.0.1"]
    assert "private" in send(url, [SECRET], "msg_1", b"{}", Targets([])).error
    assert receiver.requests == []


def test_a_message_is_signed_and_goes_to_the_address_that_was_checked(resolver, receiver):
    url = f"http://app.test:{receiver.port}/hook?a=b"
    assert send(url, [SECRET], "msg_1", b'{"a":1}', LOOPBACK) == (204, None, 0)
    assert resolver.asked == ["app.test", "127.0.0.1"]
    (request,) = receiver.requests
    assert (request.path, request.headers["Host"]) == ("/hook?a=b", f"app.test:{receiver.port}")
    signed = f"msg_1.{request.headers['webhook-timestamp']}.".encode() + b'{"a":1}'
    digest = hmac.digest(base64.b64decode(SECRET.removeprefix("whsec_")), signed, "sha256")
    assert request.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


def test_neither_a_redirect_nor_a_proxy_is_followed(receiver, monkeypatch):
    with Receiver() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        receiver.status, receiver.headers = 307, {"Location": elsewhere.url, "Retry-After": "7"}
        outcome = send(receiver.url, [SECRET], "msg_1", b"{}", LOOPBACK)
    assert (outcome.status_code, outcome.retry_after, elsewhere.requests) == (307, 7, [])
    assert "Redirects are not followed" in outcome.error


def test_a_reply_that_trickles_in_is_cut_off(monkeypatch):
    monkeypatch.setattr(webhooks, "REPLY_SECONDS", 0.2)

    def trickle():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nSlow: ")
            while not threading.Event().wait(0.02):
                connection.sendall(b"z")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        assert "in time" in send(url, [SECRET], "msg_1", b"{}", LOOPBACK).error


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_certificate_must_be_trusted_and_name_the_host(tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
        "-out certificate -subj /CN=app.test -addext subjectAltName=DNS:app.test"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with Receiver(tls) as receiver:

        def error_from(host):
            return send(
                f"https://{host}:{receiver.port}/", [SECRET], "msg_1", b"{}", LOOPBACK
            ).error

        assert "certificate" in error_from("app.test")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
        assert "certificate" in error_from("other.test")
        assert error_from("app.test") is None
    assert len(receiver.requests) == 1
