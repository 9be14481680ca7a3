"""Serve an application to those who have a link to it."""

import mimetypes
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import InputError, TwigcutError, WriteError

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def application(page: Path, reads: Iterable[Any], writes: Iterable[Any]) -> FastAPI:
    """A page with its own and the shared static files, and a route api/NAME for each function."""
    app = FastAPI(openapi_url=None)
    for add, functions in ((app.get, reads), (app.post, writes)):
        for function in functions:
            add(f"/api/{function.__name__}")(function)
    app.get("/")(lambda: FileResponse(page))

    @app.exception_handler(TwigcutError)
    def explain(_: Request, error: TwigcutError) -> JSONResponse:
        # A page may try again after a failed write.
        return JSONResponse({"message": str(error)}, 503 if isinstance(error, WriteError) else 400)

    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text
    app.mount("/", StaticFiles(directory=page.parent, packages=[(__package__, "static")]))
    return app


class Address(NamedTuple):
    """Where a server listens."""

    host: str
    port: int

    def link(self, token: str) -> str:
        name = socket.gethostname() if self.host == EVERYWHERE else self.host
        return f"http://{name}:{self.port}/{token}/"

    def is_called(self, name: str | None) -> bool:
        names = (self.host.lower(), "localhost") if self.host == LOOPBACK else (self.host.lower(),)
        return self.host == EVERYWHERE or name in {
            f"{each}:{self.port}".removesuffix(":80") for each in names
        }


class Guard:
    """Every path starts with a token, and no other site's page gets an answer.

    `identify` says whose a token is, or gives None. Routes find that in ``request.user``.
    """

    def __init__(self, app: ASGIApp, address: Address, identify: Callable[[str], object]) -> None:
        self._app, self._address, self._identify = app, address, identify

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, (token, slash, _) = headers.get("host"), scope["path"][1:].partition("/")
        is_own = self._address.is_called(host) and headers.get("origin") in (None, f"http://{host}")
        user = self._identify(token) if is_own and slash else None
        if user is None:
            refusal = PlainTextResponse("Open the whole address that you were given.", 403)
            return await refusal(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = MutableHeaders(scope=message)
                given.update(HEADERS)
                given.setdefault("Cache-Control", "no-store")
            await send(message)

        return await self._app(
            {**scope, "root_path": f"/{token}", "user": user}, receive, send_with_headers
        )


@contextmanager
def listening(
    host: str, port: int, or_any: bool = False
) -> Iterator[tuple[socket.socket, Address]]:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        if not or_any:
            raise InputError(
                f"cannot listen on {host}:{port}: {error.strerror}; choose another"
            ) from None
        listener = socket.create_server((host, 0))
    # Else a small answer waits 40 ms for the acknowledgement of its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        yield listener, Address(host, listener.getsockname()[1])


def serve(guard: Guard, listener: socket.socket) -> None:
    """Answer until Ctrl-C."""
    config = uvicorn.Config(
        guard, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
