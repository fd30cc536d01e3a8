# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives the keyboard to the guest while the machine runs, and to GDB otherwise.

`skerry debug` loads this into GDB. Ctrl-C always goes to GDB.
"""

import os
import select
import signal
import termios
import threading
import tty

import gdb

# Keys typed ahead of a `next` or a near breakpoint are meant for GDB.
HANDOVER_SECONDS = 0.2


class GuestConsole:
    def __init__(self, master: int) -> None:
        self._master = master
        self._wake_read, self._wake_write = os.pipe()
        self._thread: threading.Thread | None = None
        gdb.events.cont.connect(self._start)
        gdb.events.stop.connect(self._stop)
        gdb.events.exited.connect(self._stop)
        gdb.events.before_prompt.connect(self._stop)

    def _start(self, _event: object) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._forward, daemon=True)
            # GDB's signals must reach its main thread.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            self._thread.start()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _stop(self, _event: object = None) -> None:
        if self._thread is not None:
            os.write(self._wake_write, b".")
            self._thread.join()
            os.read(self._wake_read, 1)
            self._thread = None

    def _forward(self) -> None:
        if select.select([self._wake_read], [], [], HANDOVER_SECONDS)[0]:
            return
        modes = termios.tcgetattr(0)
        tty.setcbreak(0, termios.TCSANOW)
        try:
            while self._wake_read not in select.select([0, self._wake_read], [], [])[0]:
                if not (keys := os.read(0, 4096)):
                    break
                os.write(self._master, keys)
        finally:
            termios.tcsetattr(0, termios.TCSANOW, modes)
