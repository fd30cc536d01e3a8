# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives the keyboard to the guest while the machine runs, and to GDB otherwise.

`skerry debug` loads this into GDB. Ctrl-C always goes to GDB.
"""

import os
import queue
import select
import termios
import threading
import tty

import gdb

from .background import start_thread

# Keys typed ahead of a `next` or a near breakpoint are meant for GDB.
HANDOVER_SECONDS = 0.2


class GuestConsole:
    def __init__(self, master: int) -> None:
        self._master = master
        self._wake_read, self._wake_write = os.pipe()
        self._resumes: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._running: list[object] = []  # not empty from a resume to the stop
        self._keyboard = threading.Lock()
        # Both are C functions. One in Python would swallow a Ctrl-C that came now.
        gdb.events.cont.connect(self._running.append)
        gdb.events.cont.connect(self._resumes.put)
        gdb.events.stop.connect(self._stop)
        gdb.events.exited.connect(self._stop)
        gdb.events.before_prompt.connect(self._stop)
        start_thread(self._serve)

    def _serve(self) -> None:
        while self._resumes.get():
            with self._keyboard:
                if self._running:
                    self._forward()

    def _stop(self, _event: object = None) -> None:
        self._running.clear()
        os.write(self._wake_write, b".")
        with self._keyboard:
            os.read(self._wake_read, 4096)

    def _forward(self) -> None:
        if select.select([self._wake_read], [], [], HANDOVER_SECONDS)[0]:
            return
        modes = termios.tcgetattr(0)
        tty.setcbreak(0, termios.TCSANOW)
        try:
            while self._wake_read not in select.select([0, self._wake_read], [], [])[0]:
                if not (keys := os.read(0, 4096)):
                    self._running.clear()
                    break
                os.write(self._master, keys)
        finally:
            termios.tcsetattr(0, termios.TCSANOW, modes)
