"""Serves the page and its WebSocket, to this machine alone."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from decima8.contract.errors import InputError
from decima8.costs.accounting import AnyTable
from decima8.dashboard.actions import MAX_FILE_BYTES, Conversation
from decima8.dashboard.pages import page
from decima8.dashboard.session import Playing

#: A file in base64, with its request.
MAX_MESSAGE_BYTES = MAX_FILE_BYTES * 4 // 3 + (1 << 16)
#: Any port will do, so that a tunnel can forward one.
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)


def open_server(playing: Playing, tables: Mapping[str, AnyTable], port: int) -> Server:
    """Each page that connects starts from `playing`, and then has a session of its own."""
    html = page("DECIMA-8")

    def admit(connection: ServerConnection, request: Request) -> Response | None:
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or not _LOCAL.fullmatch(hosts[0]):
            return connection.respond(HTTPStatus.FORBIDDEN, "The Host is not this machine.\n")
        if origins not in ([], [f"http://{hosts[0]}"]):  # A program that is no browser sends none.
            return connection.respond(HTTPStatus.FORBIDDEN, "The Origin is not this page.\n")
        if (path := request.path.partition("?")[0]) == "/ws":
            return None
        if path != "/":
            return connection.respond(HTTPStatus.NOT_FOUND, "There is one page, at /.\n")
        response = connection.respond(HTTPStatus.OK, html)
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": "text/html; charset=utf-8", "X-Frame-Options": "DENY"})
        return response

    def converse(connection: ServerConnection) -> None:
        conversation = Conversation(playing, tables)
        with suppress(ConnectionClosed):
            for message in connection:
                connection.send(json.dumps(conversation.answer(message)))

    quiet = logging.getLogger("decima8.dashboard")
    quiet.setLevel(logging.CRITICAL)  # A browser opens connections that it never uses.
    limits = {"max_size": MAX_MESSAGE_BYTES, "max_queue": 2, "compression": None, "ping_interval": None}
    try:
        return serve(converse, "127.0.0.1", port, process_request=admit, logger=quiet, **limits)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
