# SPDX-License-Identifier: GPL-2.0-or-later
"""A machine on this process's own standard streams, from its boot to its end."""

import contextlib
import signal
from typing import Unpack

from ..errors import EXIT_FAILURE, os_errors_explained
from ..messages import say
from ..options import Options, checked, checked_options, checked_text
from . import launch
from .emulator import GRACE, Emulator, terminal_restored


def call(
    line: str | None = None, *, exclusive: bool = False, **options: Unpack[Options]
) -> int:
    """Do what `skerry run -c LINE` does, and return its exit status.

    Without a line, boot to the prompt. With `exclusive` the process is given over to
    the machine, as the command's is: its signals press the power button, and stay
    blocked afterwards.
    """
    options = checked_options(options)
    if line is not None:
        line = checked("line", checked_text, line)
    with os_errors_explained(), launch.prepared(line, options, exclusive) as prepared:
        return run_to_end(prepared)


def run_to_end(prepared: launch.Launch) -> int:
    answered = True
    with contextlib.ExitStack() as cleanup:
        with terminal_restored():
            machine = Emulator(prepared, prepared.options["timeout"])
            try:
                cut_short = machine.watch(machine.process)
            except BaseException:
                machine.close()
                raise
            if not prepared.is_exclusive:
                cleanup.callback(machine.close)
            machine.note_waits(cut_short)
            if cut_short is not None:
                interrupted = cut_short == 128 + signal.SIGINT
                answered = machine.power_off(
                    signal.SIGINT if interrupted else signal.SIGHUP
                )

        machine.attendant.see_gdb_off(GRACE)
        machine.report(cut_short, answered)
        status = machine.guest_status()
    if status is None and cut_short is None:
        say(machine.describe_end())
    if status is None:
        return cut_short or EXIT_FAILURE
    if status == EXIT_FAILURE:
        # A panic or a save that failed matters more than why the run ended.
        return prepared.finish(status)
    return prepared.finish(cut_short or status)
