"""A nightly job: send the day's file, refresh the model, and save its forecasts when told to.

    python examples/nightly.py sales today.csv forecast.csv

The first night's file holds the history. The service calls back on this machine, so start it with
FORECASTD_WEBHOOK_ALLOW=127.0.0.1. Set FORECASTD_URL and FORECASTD_KEY if you need them.
"""

import hashlib
import os
import queue
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import requests
from standardwebhooks import Webhook, WebhookVerificationError

URL = os.environ.get("FORECASTD_URL", "http://127.0.0.1:8000")
HEADERS = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("FORECASTD_KEY")) else {}


def call(method, path, headers=None, allow=(), **options):
    headers = HEADERS | (headers or {})
    reply = requests.request(method, f"{URL}/v1/{path}", headers=headers, timeout=300, **options)
    if not reply.ok and reply.status_code not in allow:
        sys.exit(f"{method} {path}: {reply.json()['detail']}")
    return reply


def subscribe(name):
    """A queue that gets each of the model's runs as it ends."""
    ended = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            try:
                run = Webhook(secret).verify(body, dict(self.headers))["data"]
            except WebhookVerificationError:
                self.send_error(401)
            else:
                self.send_response(204)
                self.end_headers()
                ended.put(run)

    receiver = HTTPServer(("127.0.0.1", 0), Receiver)
    webhook = {"url": f"http://127.0.0.1:{receiver.server_port}/", "rotate_secret": True}
    secret = call("PUT", f"models/{name}/webhook", json=webhook).json()["secret"]
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    return ended


def main(name, source, target):
    content = Path(source).read_bytes()
    files = {"file": (Path(source).name, content)}
    if call("GET", f"models/{name}", allow=[404]).ok:
        call("POST", f"datasets/{name}/observations/file", files=files)
    else:
        call("PUT", f"datasets/{name}/file", files=files)
        call("PUT", f"models/{name}?wait=0", json={"dataset": name, "horizon": 12})

    ended = subscribe(name)
    # With this key, trying the same night again starts no second run.
    once = {"Idempotency-Key": hashlib.sha256(content).hexdigest()}
    run = call("POST", f"models/{name}/runs?wait=0", once).json()
    while run["status"] in ("queued", "running"):
        if (other := ended.get(timeout=3600))["number"] == run["number"]:
            run = other
    call("DELETE", f"models/{name}/webhook")  # This receiver ends with the script.
    if run["status"] != "succeeded":
        sys.exit(f"Run {run['number']} {run['status']}: {run['error']}")

    table = call("GET", f"models/{name}/forecast", params={"run": run["number"], "format": "csv"})
    Path(target).write_bytes(table.content)
    print(f"Run {run['number']}: {run['counts']}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
