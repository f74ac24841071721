"""Ports on this computer's own address, where nobody else can reach a server."""

from __future__ import annotations

import socket
from contextlib import closing, suppress

from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

HOST = "127.0.0.1"


def free_port(wanted: int | None, usual: int) -> int:
    for port in (usual, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise UserError(
        f"Port {wanted} is not free.",
        Remedy("Choose another, or leave it out", {"port": None}),
        code="port_taken",
    )


def is_answering(port: int, path: str) -> bool:
    from http.client import HTTPConnection

    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False
