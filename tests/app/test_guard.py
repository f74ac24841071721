import asyncio

import pytest
from starlette.responses import PlainTextResponse

from concrete_bench.app.server import ThisComputerOnly


def answer_to(kind, **headers):
    """The first message that comes back, where the app behind the guard says 200 to anything."""
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": kind, "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
    asyncio.run(ThisComputerOnly(PlainTextResponse("ours"))(scope, None, send))
    return sent[0]


@pytest.mark.parametrize("host", ["127.0.0.1:8501", "localhost:9"])
def test_our_own_page_is_served_and_may_load_nothing_else(host):
    answer = answer_to("http", host=host, origin=f"http://{host}")
    assert answer["status"] == 200
    assert dict(answer["headers"])[b"content-security-policy"].startswith(b"default-src 'self'")


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8501"},
        {"host": "localhost.other.example"},
        {"host": "127.0.0.1:8501", "origin": "http://other.example"},
        {"host": "127.0.0.1:8501", "origin": "http://127.0.0.1:9000"},
        {"host": "127.0.0.1:8501", "origin": "null"},
        {"host": "127.0.0.1:8501", "sec-fetch-site": "cross-site"},
        {},
    ],
)
def test_another_site_is_turned_away(headers):
    assert answer_to("http", **headers)["status"] == 403
    assert answer_to("websocket", **headers)["type"] == "websocket.close"
