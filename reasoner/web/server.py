"""The workbench's server. It serves one page, and passes that page's calls to a Workbench."""

import asyncio
import inspect
import os
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.resources import files
from threading import Thread
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ..api.workbench import Update, Workbench
from ..errors import InputError, ReasonerError
from ..explain.pictures.pages import ASSETS
from .guard import Guard

FILES = {
    "/": (files(__package__) / "index.html", "text/html"),
    "/workbench.css": (files(__package__) / "workbench.css", "text/css"),
    "/workbench.js": (files(__package__) / "workbench.js", "text/javascript"),
    "/style.css": (ASSETS / "style.css", "text/css"),
    "/page.js": (ASSETS / "page.js", "text/javascript"),
}
CALLS = ("begin", "go", "click", "vary", "step", "reset", "why", "ask", "source", "check")


def application(bench: Workbench, port: int) -> Starlette:
    thinker = ThreadPoolExecutor(1)  # a Reasoner's caches are for one thread
    # A call's body must fit the parameters of its method.
    schemas = {name: _schema(getattr(bench, name)) for name in CALLS} | {"accept": _schema(bench.check)}

    async def answer(name: str, given: dict[str, Any]) -> Update:
        if name == "check":
            return await run_in_threadpool(bench.check, **given)
        if name == "accept":
            given["checked"] = await run_in_threadpool(bench.validator.check, **given)
            if not given["checked"]:
                return {"stale": True}
        return await asyncio.wrap_future(thinker.submit(getattr(bench, name), **given))

    async def call(request: Request) -> Response:
        if (name := request.path_params["name"]) not in schemas:
            return JSONResponse({"error": "There is no such call."}, 404)
        try:
            given = msgspec.json.decode(await request.body(), type=schemas[name])
            return JSONResponse(await answer(name, msgspec.structs.asdict(given)))
        except (ReasonerError, msgspec.DecodeError, UnicodeError) as error:
            return JSONResponse({"error": str(error)}, 400)

    async def static(request: Request) -> Response:
        file, kind = FILES[request.url.path]
        return Response(file.read_bytes(), media_type=kind)

    async def no_icon(request: Request) -> Response:
        return Response(status_code=204)

    routes = [Route("/api/{name}", call, methods=["POST"]), Route("/favicon.ico", no_icon)]
    return Starlette(
        routes=routes + [Route(path, static) for path in FILES], middleware=[Middleware(Guard, port=port)]
    )


@contextmanager
def serving(bench: Workbench, port: int = 0) -> Iterator[tuple[str, Thread]]:
    """The address, and the thread that answers at it."""
    # asyncio sends small replies without delay only on a socket that names its protocol.
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            listener.bind(("127.0.0.1", port))
            listener.listen()
        except OSError as error:
            bench.validator.close()
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
            ) from error
        port = listener.getsockname()[1]
        config = uvicorn.Config(application(bench, port), log_level="warning", ws="none", proxy_headers=False)
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}/", thread
        finally:
            server.should_exit = True
            bench.validator.close()
            thread.join(5)


def _schema(method: Callable[..., Update]) -> Any:
    fields = [
        (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
        for p in inspect.signature(method).parameters.values()
    ]
    return msgspec.defstruct("Call", fields, forbid_unknown_fields=True)
