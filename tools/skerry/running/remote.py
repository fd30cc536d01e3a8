# SPDX-License-Identifier: GPL-2.0-or-later
"""Talks to `shell --remote` over QEMU's three standard streams.

userland/shell/remote.c is the other end, and describes the messages.
"""

import enum
import hashlib
import os
import select
import struct
import time
from contextlib import ExitStack
from typing import NamedTuple

REQUEST = struct.Struct("<IIQQ")  # after the mark
ANSWER = struct.Struct("<iI")  # likewise
MARK_SIZE = 16
PIECE = 4096  # HOST_MAX_READ
ANSWER_PIECE, ANSWER_REFUSED = -1, -2


class Operation(enum.IntEnum):
    END = 0
    GREET = 1
    RUN = 2
    STORE = 3
    FETCH = 4


class Answer(NamedTuple):
    status: int
    data: bytes


class _Output:
    """One stream, with our answers taken out of what the commands have written."""

    def __init__(self, pipe: int) -> None:
        self.pipe = pipe
        self.has_ended = False
        self.answer: Answer | None = None
        self._bytes = bytearray()
        self._clean = 0  # so many of them are the commands', and precede any answer
        self._pieces: list[bytes] = []

    def receive(self, mark: bytes) -> None:
        data = os.read(self.pipe, 1 << 16)
        self.has_ended = not data
        self._bytes += data
        while not self.answer:
            at = self._bytes.find(mark, self._clean)
            if at < 0:
                self._clean = max(self._clean, len(self._bytes) - MARK_SIZE + 1)
                return
            self._clean, start = at, at + MARK_SIZE + ANSWER.size
            if len(self._bytes) < start:
                return
            status, size = ANSWER.unpack_from(self._bytes, at + MARK_SIZE)
            if len(self._bytes) < start + size:
                return
            self._pieces.append(bytes(self._bytes[start : start + size]))
            del self._bytes[at : start + size]
            if status == ANSWER_REFUSED:
                self.answer = Answer(status, self._pieces[-1])
            elif status != ANSWER_PIECE:
                self.answer = Answer(status, b"".join(self._pieces))

    def expect_answer(self) -> None:
        self.answer, self._pieces = None, []

    def take(self) -> bytes:
        """What came before the answer, or all if there is none."""
        end = self._clean if self.answer else len(self._bytes)
        taken = bytes(self._bytes[:end])
        del self._bytes[:end]
        self._clean = 0
        return taken


class Remote:
    """QEMU gets `streams`; call `release_streams` once it has them."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._theirs = cleanup.enter_context(ExitStack())
        self.streams: list[int] = []
        ours = []
        for number in range(3):
            reader, writer = os.pipe()
            their, our = (reader, writer) if number == 0 else (writer, reader)
            self._theirs.callback(os.close, their)
            cleanup.callback(os.close, our)
            self.streams.append(their)
            ours.append(our)
        self._input = ours[0]
        os.set_blocking(self._input, False)
        self._outputs = [_Output(pipe) for pipe in ours[1:]]
        self._mark = bytes(MARK_SIZE)

    def release_streams(self) -> None:
        """We keep a reader of the input, so that no write of ours raises SIGPIPE."""
        self.streams[0] = os.dup(self.streams[0])
        self._theirs.close()
        self._theirs.callback(os.close, self.streams[0])

    def ask(
        self,
        operation: Operation,
        text: bytes,
        data: bytes,
        mode: int,
        timeout: float | None,
    ) -> Answer:
        """Raise EOFError if QEMU ends first, and TimeoutError if the time does."""
        body = REQUEST.pack(operation, mode, len(text), len(data)) + text + data
        # No output has this by chance, and yet the same calls are the same input.
        self._mark = hashlib.blake2b(
            body, digest_size=MARK_SIZE, key=self._mark
        ).digest()
        padding = bytes(-(MARK_SIZE + len(body)) % PIECE)
        unsent = memoryview(b"".join([self._mark, body, padding]))

        deadline = None if timeout is None else time.monotonic() + timeout
        out, error = self._outputs
        out.expect_answer()
        error.expect_answer()
        while not (out.answer and error.answer):
            unsent = self._move_bytes(unsent, deadline)
        return out.answer

    def await_end(self, timeout: float | None) -> None:
        """Read the output to its end, or raise TimeoutError."""
        deadline = None if timeout is None else time.monotonic() + timeout
        for output in self._outputs:
            output.expect_answer()
        while not all(output.has_ended for output in self._outputs):
            self._move_bytes(memoryview(b""), deadline)

    def take_output(self) -> tuple[bytes, bytes]:
        return self._outputs[0].take(), self._outputs[1].take()

    def _move_bytes(self, unsent: memoryview, deadline: float | None) -> memoryview:
        outputs = {each.pipe: each for each in self._outputs if not each.has_ended}
        if not outputs:
            raise EOFError
        poll = select.poll()
        for pipe in outputs:
            poll.register(pipe, select.POLLIN)
        if unsent:
            poll.register(self._input, select.POLLOUT)

        left = 60 if deadline is None else min(60, deadline - time.monotonic())
        if left <= 0:
            raise TimeoutError
        for pipe, _ in poll.poll(left * 1000):
            if pipe in outputs:
                outputs[pipe].receive(self._mark)
            else:
                unsent = unsent[os.write(pipe, unsent) :]
        return unsent
