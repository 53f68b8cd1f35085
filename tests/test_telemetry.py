import json
import subprocess
import sys

from tests.servers import ROOT

PROGRAM = """
import logging, structlog
from app.telemetry import configure_logs

configure_logs("info")
try:
    float("a customer's name")
except ValueError:
    structlog.get_logger().exception("ours")
    logging.getLogger("dbos").exception("a library's\\nmessage")
"""


def test_an_exception_is_logged_without_the_data_that_its_message_quotes():
    ended = subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, capture_output=True)
    events = [json.loads(line) for line in ended.stderr.splitlines()]
    assert [event["error"] for event in events] == ["builtins.ValueError"] * 2
    assert events[0]["frames"] == ["<string>:7 in <module>"]
    assert b"customer" not in ended.stderr
