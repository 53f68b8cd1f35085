"""HTTP as uvicorn speaks it, except that even a request it cannot parse gets problem details."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.problems import problem


class Protocol(HttpToolsProtocol):
    def send_400_response(self, msg: str) -> None:
        reply = problem(
            400,
            "bad_request",
            "The request is not valid HTTP, or its URL is over the limit of 65,535 bytes. "
            "Percent-encode the URL, use http:// and not https://, and ask for fewer ids at once.",
        )
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        head = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n%s\r\n" % headers
        self.transport.write(head + reply.body)
        self.transport.close()
