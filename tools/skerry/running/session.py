# SPDX-License-Identifier: GPL-2.0-or-later
"""The life of a `Machine`: its boot, its requests, and each way in which it ends.

Whatever ends a request early ends the machine too, since nobody knows how far it
got, and nothing of the machine is left then. One that the shell refuses does not.
"""

import os
import signal
import threading
import warnings
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from ..errors import EXIT_FAILURE, EXIT_TIMEOUT, SkerryError
from ..messages import messages_to, report, start_thread
from ..options import Options
from ..result import MachineError, Result, TimedOutError
from . import launch
from .emulator import Emulator
from .remote import ANSWER_REFUSED, Answer, Operation, Remote
from .volumes import split_add, split_get

BUTTON_SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM}


def _anchored(options: Options) -> Options:
    """These are used again later, when the caller may be in another directory."""
    adds = [(Path(host).absolute(), at) for host, at in map(split_add, options["add"])]
    return options | {
        "add": [host if guest is None else (host, guest) for host, guest in adds],
        "get": [
            (guest, os.path.join(os.getcwd(), host))
            for guest, host in map(split_get, options["get"])
        ],
    }


class Session:
    def __init__(self, options: Options) -> None:
        options = _anchored(options)
        self._timeout = options["timeout"]
        self._turn = threading.RLock()
        self._messages: list[str] = []
        self._why_ended: str | None = None
        self._owner = os.getpid()
        self._cleanup = ExitStack()
        try:
            with messages_to(self._messages):
                self._launch = self._cleanup.enter_context(
                    launch.prepared(None, options, exclusive=False, remote=True)
                )
                self._remote = Remote(self._cleanup)
                self._emulator = self._start_qemu()
            self._remote.release_streams()
            self._ask(Operation.GREET, "the boot")
            self._warn()
        except BaseException:
            self._cleanup.close()
            raise

    def _start_qemu(self) -> Emulator:
        """QEMU ends with the thread that has started it, so that is one of ours."""
        started: Future[Emulator] = Future()
        released = threading.Event()
        stdin, stdout, stderr = self._remote.streams

        def keep() -> None:
            # QEMU inherits this, and so misses no early press of the power button.
            signal.pthread_sigmask(signal.SIG_BLOCK, BUTTON_SIGNALS)
            try:
                emulator = Emulator(
                    self._launch, None, False, stdin, stdout, stderr, own_session=True
                )
            except Exception as error:
                started.set_exception(error)
                return
            started.set_result(emulator)
            released.wait()
            emulator.close()

        self._cleanup.callback(start_thread(keep).join)
        self._cleanup.callback(released.set)
        return started.result()

    def run(self, line: str, data: bytes, timeout: float | None) -> Result:
        with self._turn:
            self._emulator.attendant.count_crashes_afresh()
            answer = self._ask(Operation.RUN, line, line, data, timeout=timeout)
            if answer.status == ANSWER_REFUSED:
                raise SkerryError(
                    f"input: cannot put it in /tmp: {answer.data.decode()}"
                )
            assert self._launch.recorder
            try:
                stats = self._launch.recorder.next_line()
            except BaseException:
                self.abandon()
                raise
            output = self._remote.take_output()
            return Result(line, answer.status, *output, self._take_report(), stats)

    def transfer(
        self, operation: Operation, path: str, data: bytes = b"", mode: int = 0
    ) -> bytes:
        with self._turn:
            answer = self._ask(operation, f"the copy of {path}", path, data, mode)
        if answer.status == ANSWER_REFUSED:
            raise SkerryError(f"{path}: {answer.data.decode()}")
        return answer.data

    def learn_programs(self, host: Path) -> None:
        self._launch.added.append(host)
        self._emulator.attendant.forget_programs()

    def close(self) -> None:
        if not self._turn.acquire(blocking=False):
            # Another thread's call may never end by itself.
            self._emulator.process.send_signal(signal.SIGHUP)
            self._turn.acquire()
        try:
            if self._why_ended is None:
                self._close()
        finally:
            self._turn.release()

    def _close(self) -> None:
        what = "the power-off"
        self._ask(Operation.END, what)
        status = self._end("it was closed")
        if status != 0:
            raise self._failure(what, status)
        self._warn()

    def abandon(self) -> None:
        """Press the power button, and leave nothing. A fork leaves its parent's."""
        if self._owner == os.getpid():
            self._why_ended = self._why_ended or "a call was interrupted"
            self._cleanup.close()

    def _ask(
        self,
        operation: Operation,
        what: str,
        text: str = "",
        data: bytes = b"",
        mode: int = 0,
        timeout: float | None = None,
    ) -> Answer:
        if self._why_ended:
            raise SkerryError(f"the machine has ended: {self._why_ended}")
        timeout = timeout or self._timeout
        try:
            try:
                answer = self._remote.ask(
                    operation, os.fsencode(text), data, mode, timeout
                )
                if operation == Operation.END:
                    self._remote.await_end(timeout)
                return answer
            except EOFError:
                error = self._failure(what, self._end("it has failed"))
            except TimeoutError:
                error = self._time_out(what, timeout)
        except BaseException:
            self.abandon()
            raise
        raise error

    def _end(self, why: str) -> int | None:
        """Once QEMU is ending. Return the status as `skerry run` would, if any."""
        self._why_ended = why
        with self._cleanup, messages_to(self._messages):
            self._emulator.process.wait()
            if (status := self._emulator.guest_status()) is None:
                return None
            return self._launch.finish(status)

    def _failure(self, what: str, status: int | None) -> MachineError:
        cause = f"the machine has ended with status {status}"
        if status is None:
            cause = self._emulator.describe_end()
        result = self._rest(what, status or EXIT_FAILURE)
        return MachineError(f"{cause}, in: {what}", result)

    def _time_out(self, what: str, timeout: float | None) -> TimedOutError:
        cause = f"timed out after {timeout:g} s"
        with messages_to(self._messages):
            waits = self._emulator.waits()
            report(["who waits for whom:", *waits] if waits else [])
            self._emulator.report(None, self._emulator.power_off())
        self._end(f"a call has {cause}")
        return TimedOutError(f"{cause}, in: {what}", self._rest(what, EXIT_TIMEOUT))

    def _rest(self, what: str, status: int) -> Result:
        return Result(what, status, *self._remote.take_output(), self._take_report())

    def _take_report(self) -> str:
        # Other threads append meanwhile.
        return "\n".join([self._messages.pop(0) for _ in range(len(self._messages))])

    def _warn(self) -> None:
        if text := self._take_report():
            warnings.warn(text, stacklevel=1)
