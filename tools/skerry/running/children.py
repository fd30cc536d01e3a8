# SPDX-License-Identifier: GPL-2.0-or-later
"""Ties a child process to the launcher.

That takes a full fork, and 5 ms, so QEMU's host port does the same for itself.
"""

import ctypes
import os
import signal
from signal import SIGHUP, SIGINT, SIGTERM

from ..errors import EXIT_FAILURE

PR_SET_PDEATHSIG = 1


class ChildSetup:
    """Runs in a new child: it takes signals again, and gets one when we end."""

    def __init__(self, last_signal: int) -> None:
        self._last_signal = last_signal
        self._parent = os.getpid()
        self._prctl = ctypes.CDLL(None).prctl

    def __call__(self) -> None:
        self._prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(self._last_signal))
        if os.getppid() != self._parent:
            os._exit(EXIT_FAILURE)
        for number in (SIGHUP, SIGINT, SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
