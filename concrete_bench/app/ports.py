"""Find and probe ports on the loopback address, which no other computer can reach."""

from __future__ import annotations

import socket
from contextlib import closing, suppress

from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

HOST = "127.0.0.1"


def free_port(wanted: int | None, usual: int) -> int:
    """Return the ``wanted`` port or, if None, the ``usual`` one or else any that is free.

    Raise UserError if the wanted port is taken.
    """
    for port in (usual, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise UserError(
        f"Port {wanted} is not free.",
        Remedy("Choose another, or leave it out", {"port": None}),
        code="port_taken",
    )


def is_answering(port: int, path: str) -> bool:
    """Return whether a local server answers a GET of ``path`` with status 200."""
    from http.client import HTTPConnection

    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False
