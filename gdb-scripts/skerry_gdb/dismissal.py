# SPDX-License-Identifier: GPL-2.0-or-later
"""Quits GDB when the launcher closes a pipe, at a timeout or a signal.

SIGTERM would not do: it has GDB try to detach from a target that still runs, and
interrupts GDB's Python while that shuts down.
"""

import os
import time

import gdb

from .background import start_thread

POLL_SECONDS = 0.05


class Dismissal:
    def __init__(self, pipe: int, is_batch: bool) -> None:
        self._pipe, self._is_batch = pipe, is_batch
        self._is_dismissed = False
        # A handler in Python would swallow a Ctrl-C that came as the machine resumes.
        self._resumes: list[object] = []  # since the last stop
        gdb.events.cont.connect(self._resumes.append)
        gdb.events.stop.connect(self._note)
        gdb.events.exited.connect(self._note)
        start_thread(self._await)

    @property
    def _is_running(self) -> bool:
        return bool(self._resumes)

    def _note(self, _event: object) -> None:
        self._resumes.clear()
        self._post()

    def _await(self) -> None:
        os.read(self._pipe, 1)
        self._is_dismissed = True
        self._post()
        # A script may resume the machine again.
        seen = self._resumes[:1]
        while self._is_batch:
            time.sleep(POLL_SECONDS)
            if (now := self._resumes[:1]) != seen:
                seen = now
                self._post()

    def _post(self) -> None:
        # A stopped script ends by itself, and GDB crashes on what is left posted.
        if self._is_dismissed and (self._is_running or not self._is_batch):
            gdb.post_event(self._leave)

    def _leave(self) -> None:
        if self._is_running:
            gdb.execute("interrupt")
        elif not self._is_batch:
            self._is_dismissed = False  # leaving makes events too
            gdb.execute("set confirm off")
            gdb.execute("quit")
