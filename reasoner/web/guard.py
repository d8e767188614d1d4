"""Loopback alone does not keep other sites out: any page that the user visits can send requests to it."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..limits import REQUEST_BYTES

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["method"]) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, with_headers)

    def _refusal(self, headers: Headers, method: str) -> PlainTextResponse | None:
        host, length = headers.get("host"), headers.get("content-length", "")
        if host not in self.hosts:  # another site's name can be made to resolve to this machine
            return PlainTextResponse(f"The workbench answers only at {' and '.join(self.hosts)}.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The workbench answers only its own page.", 403)
        if method != "POST":
            return None
        if headers.get("content-type", "").partition(";")[0] != "application/json":  # which no form can send
            return PlainTextResponse("A call is JSON.", 415)
        if not length.isdecimal() or int(length) > REQUEST_BYTES or "transfer-encoding" in headers:
            return PlainTextResponse(f"A call states its length, of at most {REQUEST_BYTES:,} bytes.", 413)
        return None
