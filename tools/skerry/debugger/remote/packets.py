# SPDX-License-Identifier: GPL-2.0-or-later
"""The framing of GDB's remote protocol (GDB's manual, appendix E.1)."""

import contextlib
import re
import socket
from collections.abc import Iterator

INTERRUPT = b"\x03"
FRAME = re.compile(rb"[^\x03$]*(?:(\x03)|\$([^#]*)#..)", re.DOTALL)


def escape(data: bytes) -> bytes:
    return re.sub(rb"[#$}*]", lambda found: bytes([ord("}"), found[0][0] ^ 0x20]), data)


class Packets:
    """A Unix socket loses nothing, so checksums go unchecked."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.acknowledges = True
        self._unread = b""

    def receive(self) -> Iterator[bytes]:
        """Those that have come, or INTERRUPT. Raises EOFError once GDB has gone."""
        try:
            data = self.connection.recv(1 << 16)
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        self._unread += data
        while found := FRAME.match(self._unread):
            self._unread = self._unread[found.end() :]
            if self.acknowledges and not found[1]:
                self._write(b"+")
            yield found[1] or found[2]

    def send(self, packet: bytes) -> None:
        self._write(b"$%s#%02x" % (packet, sum(packet) % 256))

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            self.connection.sendall(data)
