import asyncio

import httpx2
from starlette.requests import Request

from app.api import middleware
from app.settings import Settings


def test_a_body_that_stalls_is_given_up(monkeypatch):
    monkeypatch.setattr(middleware, "STALLED_SECONDS", 0.01)

    async def reader(scope, receive, _send):
        await Request(scope, receive).body()

    async def stalling():
        yield b"{"
        await asyncio.Event().wait()

    async def send():
        gate = middleware.Envelope(middleware.Gate(reader, Settings()), prefix="")
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(gate)) as client:
            return await client.post("http://localhost/v1/forecast", content=stalling())

    reply = asyncio.run(send())
    assert (reply.status_code, reply.json()["code"]) == (408, "request_timeout")
