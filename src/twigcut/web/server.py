"""Serve an application to this computer's user alone."""

import secrets
import socket
import webbrowser
from contextlib import suppress

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import InputError

LOOPBACK = "127.0.0.1"
# Unsent strokes wait in the browser under the page's origin, so the port is the same each time.
PORT = 8734
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Every path starts with the token, and no other site's page gets an answer."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self.token = app, secrets.token_urlsafe(18)
        self._hosts = {f"{host}:{port}" for host in (LOOPBACK, "localhost")}
        self.url = f"http://{LOOPBACK}:{port}/{self.token}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, root = Headers(scope=scope), f"/{self.token}"
        host = headers.get("host")
        if not (
            host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(scope["path"].encode()[: len(root) + 1], f"{root}/".encode())
        ):
            refusal = PlainTextResponse("Open the whole address that twigcut printed.", 403)
            return await refusal(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = MutableHeaders(scope=message)
                given.update(HEADERS)
                given.setdefault("Cache-Control", "no-store")
            await send(message)

        return await self._app({**scope, "root_path": root}, receive, send_with_headers)


def serve(app: ASGIApp, port: int | None, browser: bool) -> None:
    """Print the address, and answer until Ctrl-C."""
    with _listening(port) as listener:
        guard = Guard(app, listener.getsockname()[1])
        print(guard.url, flush=True)
        if browser:
            webbrowser.open(guard.url)
        config = uvicorn.Config(
            guard, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        raise InputError(f"cannot use the port {port}: {error.strerror}; choose another") from None
    # Else a small answer waits 40 ms for the acknowledgement of its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
