"""A light HTTP client that notes the status and the time of each answer."""

import http.client
import json
import time
from typing import NamedTuple


class Answer(NamedTuple):
    kind: str
    status: int | str
    seconds: float


class Caller:
    """One connection. The standard library's client leaves the most CPU to the server."""

    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=150)
        self.answers, self.reply = [], b""

    def call(self, kind, method, path, body=None):
        """The status. `reply` then holds the body."""
        content = json.dumps(body) if isinstance(body, dict) else body
        started = time.perf_counter()
        try:
            self.connection.request(method, path, content, {"Content-Type": "application/json"})
            response = self.connection.getresponse()
            status, self.reply = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            status, self.reply = "no reply", repr(error).encode()
        self.answers.append(Answer(kind, status, time.perf_counter() - started))
        if status in (429, 503):
            time.sleep(float(response.headers["Retry-After"]))
        return status
