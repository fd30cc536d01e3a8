# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs QEMU, and sees to it that the run ends well however it ends.

A signal or a time limit presses the machine's power button, so that the guest
can save its files; only a guest that does not answer is killed. For an exclusive
launch, signals stay blocked from QEMU's start on, and are taken one by one. SIGQUIT,
which is the key Ctrl-\\, only asks who waits for whom. Other launches take none.
"""

import contextlib
import os
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from signal import SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM

from ..errors import EXIT_TIMEOUT
from ..messages import report, say, start_thread
from .attendant import Attendant, readable
from .launch import Launch

# Seconds that the guest has to power off, and that a save may stand still
GRACE = 5
SAVE_PATIENCE = 120

CRASH_SIGNALS = {
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGFPE,
    signal.SIGILL,
    signal.SIGSEGV,
}


@contextlib.contextmanager
def terminal_restored() -> Iterator[None]:
    """Undo what a killed QEMU or GDB leaves behind."""
    try:
        modes = termios.tcgetattr(0)
    except termios.error:
        modes = None
    try:
        yield
    finally:
        # From the background, the terminal is somebody else's to set.
        with contextlib.suppress(termios.error, OSError):
            ours = modes and os.tcgetpgrp(0) == os.getpgrp()
            if modes and ours and termios.tcgetattr(0) != modes:
                termios.tcsetattr(0, termios.TCSANOW, modes)


def _has_ended(process: "subprocess.Popen[bytes]") -> bool:
    """`poll` would deny it while another thread, such as the attendant's, waits."""
    try:
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return os.waitid(os.P_PID, process.pid, flags) is not None
    except ChildProcessError:
        return True


def _block_signals() -> set[signal.Signals]:
    signals = {SIGCHLD, SIGQUIT} | {
        number
        for number in (SIGHUP, SIGINT, SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    return signals


class Emulator:
    """A running QEMU. With `hold`, it waits for GDB before its first instruction."""

    def __init__(
        self,
        launch: Launch,
        timeout: float | None,
        hold: bool = False,
        stdin: int | None = None,
        stdout: int | None = None,
        stderr: int | None = None,
        own_session: bool = False,
        setup: Callable[[], None] | None = None,
    ) -> None:
        self._volumes = launch.volumes.both
        self._own_logics = launch.own_logics
        self._started = time.time()
        self._timeout = timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._last_waits: list[str] = []
        self._signals = _block_signals() if launch.is_exclusive else None

        with contextlib.ExitStack() as opened:
            self.attendant = Attendant(launch, hold)
            opened.callback(self.attendant.close)
            self._status_pipe, status_fd = os.pipe()
            opened.callback(os.close, self._status_pipe)
            locks = [each.lock for each in self._volumes if each.lock is not None]
            try:
                self.process = subprocess.Popen(
                    [*launch.command(status_fd), *self.attendant.options],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[status_fd, *locks, self.attendant.descriptor],
                    start_new_session=own_session,
                    preexec_fn=setup,
                )
            finally:
                os.close(status_fd)
            opened.callback(self._kill)
            self.attendant.start(self.process)
            self._opened = opened.pop_all()

    def close(self) -> None:
        """Leave no process, thread or descriptor behind, for a caller that goes on."""
        with self._opened:
            if self.process.poll() is None:
                self.power_off()

    def _kill(self) -> None:
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()
            for volume in self._volumes:
                with contextlib.suppress(OSError):
                    if volume.is_saved:
                        volume.draft.unlink()

    def _next_signal(self, deadline: float | None) -> int | None:
        if self._signals is None:
            # QEMU alone holds the other end, so this is readable once it ends.
            seconds = None if deadline is None else max(0, deadline - time.monotonic())
            if not readable([self._status_pipe], seconds):
                return None
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(0.1)
            return SIGCHLD
        if deadline is None:
            return signal.sigwait(self._signals)
        info = signal.sigtimedwait(self._signals, max(0, deadline - time.monotonic()))
        return info.si_signo if info else None

    def watch(
        self, process: "subprocess.Popen[bytes]", ignore_interrupt: bool = False
    ) -> int | None:
        """Wait for `process`, or return the status of what cuts the run short."""
        while True:
            number = self._next_signal(self._deadline)
            if number == SIGCHLD:
                if _has_ended(process):
                    process.wait()
                    return None
            elif number is None:
                return EXIT_TIMEOUT
            elif number == SIGQUIT:
                self._show_waits()
            elif not (number == SIGINT and ignore_interrupt):
                return 128 + number

    def note_waits(self, cut_short: int | None) -> None:
        """Before the power button ends them, for `report` to explain a timeout."""
        if cut_short == EXIT_TIMEOUT:
            self._last_waits = self.waits()

    def waits(self) -> list[str]:
        """Never waits long itself, though QEMU may be stuck or stopped."""
        lines: list[str] = []
        look = start_thread(lambda: lines.extend(self.attendant.waits()))
        deadline = self._clock() + GRACE
        while look.is_alive() and not self._is_stopped() and self._clock() < deadline:
            look.join(0.1)
        return lines

    def _is_stopped(self) -> bool:
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self.process.pid}/stat").read_bytes()
            return status.rpartition(b")")[2].split()[0] == b"T"
        return False

    def _show_waits(self) -> None:
        if os.isatty(2):
            # The cursor is wherever the guest has left it.
            with contextlib.suppress(OSError):
                os.write(2, b"\r\n")
        lines = self.waits()
        report(["who waits for whom:", *lines] if lines else ["QEMU does not answer"])

    def _is_saving(self) -> bool:
        # An older draft is what a killed run has left, or a save that is stuck.
        recently = max(self._started, time.time() - SAVE_PATIENCE)
        for volume in self._volumes:
            with contextlib.suppress(FileNotFoundError):
                if volume.is_saved and volume.draft.stat().st_mtime > recently:
                    return True
        return False

    def _clock(self) -> float:
        """Seconds that leave out QEMU's waits for a core of a loaded host."""
        waits = [0]
        with contextlib.suppress(OSError):
            for file in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"):
                waits.append(int(file.read_text().split()[1]))
        return time.monotonic() - max(waits) / 1e9

    def power_off(self, button: int = SIGHUP) -> bool:
        """Press the power button, and tell whether that was enough."""
        self.process.send_signal(button)
        deadline = self._clock() + GRACE
        while self.process.poll() is None:
            if self._is_saving():
                deadline = self._clock() + GRACE
            elif self._clock() > deadline:
                self._kill()
                return False
            self._next_signal(time.monotonic() + 0.1)
        return True

    def guest_status(self) -> int | None:
        """What the guest powered off with, if it did. QEMU must have ended."""
        status = os.read(self._status_pipe, 1)
        return status[0] if status else None

    def describe_end(self) -> str:
        code = self.process.returncode
        if code >= 0:
            return f"QEMU ended with status {code} before the guest had powered off"
        text = f"QEMU was killed by signal {-code} ({signal.strsignal(-code)})"
        if -code in CRASH_SIGNALS and self._own_logics:
            names = " or ".join(file.name for file in self._own_logics)
            text += f", perhaps in {names}; `skerry debug --host` shows where"
        return text

    def report(self, cut_short: int | None, answered: bool) -> None:
        """Tell the user what `watch` and `power_off` have returned."""
        if cut_short == EXIT_TIMEOUT:
            report([f"timed out after {self._timeout:g} s", *self._last_waits])
        if not answered:
            say(f"the guest did not power off within {GRACE} s, and was killed")
