# SPDX-License-Identifier: GPL-2.0-or-later
"""The host's end of QEMU's debug probe (qemu-hw/probe/link.c has the protocol)."""

import base64
import json
import socket
from collections import deque
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]


class AccessError(Exception):
    """There is no such memory, register or VPE. The text says which."""


class MachineEndedError(Exception):
    """QEMU has gone."""


class Probe:
    """The requests that look at the machine, over any way to ask them."""

    def __init__(self, exchange: Callable[[Message], Message]) -> None:
        self._exchange = exchange

    def ask(self, what: str, **fields: object) -> Message:
        reply = self._exchange({"do": what, **fields})
        if "error" in reply:
            raise AccessError(reply["error"])
        return reply

    def read(self, element: int, address: int, size: int) -> bytes:
        reply = self.ask("read", element=element, address=address, size=size)
        return base64.b64decode(reply["data"])

    def write(self, element: int, address: int, data: bytes) -> None:
        text = base64.b64encode(data).decode()
        self.ask("write", element=element, address=address, data=text)

    def dtu_state(self, element: int, offset: int, size: int) -> bytes:
        reply = self.ask("dtu", element=element, offset=offset, size=size)
        return base64.b64decode(reply["data"])

    def dtu_registers(self, element: int) -> bytes:
        """Those of both command sets."""
        return base64.b64decode(self.ask("dtu", element=element)["registers"])

    def semaphore_unit(self) -> bytes:
        return base64.b64decode(self.ask("semaphores")["data"])

    def swap_address(self, context: int) -> int:
        return int(self.ask("dtu", element=context)["base"])

    def cpu(self, element: int) -> bytes:
        return base64.b64decode(self.ask("cpu", element=element)["data"])

    def set_cpu(self, element: int, register: int, value: bytes) -> None:
        text = base64.b64encode(value).decode()
        self.ask("set-cpu", element=element, register=register, data=text)

    def bank_window(self, element: int, start: bytes = b"") -> bytes:
        """Its BankWindow, after writing `start` there; zeros if it has none."""
        text = base64.b64encode(start).decode()
        reply = self.ask("bank-window", element=element, data=text)
        return base64.b64decode(reply["data"])


class Link(Probe):
    """The probe itself. The machine is held from each event until the next `go`."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(self.exchange)
        self.events: deque[Message] = deque()
        self._socket = socket.socket(fileno=descriptor)
        self._replies: deque[Message] = deque()
        self._unread = b""

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> None:
        """Wait for more from the probe, and queue the events in it."""
        try:
            data = self._socket.recv(1 << 20)
        except ConnectionError:
            data = b""
        if not data:
            raise MachineEndedError
        *lines, self._unread = (self._unread + data).split(b"\n")
        for message in map(json.loads, lines):
            (self.events if "event" in message else self._replies).append(message)

    def exchange(self, request: Message) -> Message:
        try:
            self._socket.sendall(json.dumps(request).encode() + b"\n")
        except ConnectionError:
            raise MachineEndedError from None
        while not self._replies:
            self.receive()
        return self._replies.popleft()
