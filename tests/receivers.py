"""A webhook receiver on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port for as long as its `with` block lasts."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Receiver(LoopbackServer):
    """Keeps what it gets in `requests`, and answers with `status` and `headers`."""

    def __init__(self, tls=None):
        super().__init__(_Handler)
        self.requests, self.status, self.headers = [], 204, {}
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/hook"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        request = SimpleNamespace(path=self.path, headers=dict(self.headers), body=body)
        self.server.requests.append(request)
        self.send_response(status)
        for header in self.server.headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass
