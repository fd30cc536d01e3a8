# SPDX-License-Identifier: GPL-2.0-or-later
"""Threads of our own within GDB's process."""

import signal
import threading
from collections.abc import Callable


def start_thread(work: Callable[[], None]) -> None:
    """It blocks all signals, since GDB's must reach the main thread."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    threading.Thread(target=work, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
