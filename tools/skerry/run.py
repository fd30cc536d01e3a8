# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry run`: boots to the shell, or runs one line."""

import signal

from . import launch
from .errors import EXIT_FAILURE
from .machine import GRACE, Machine, terminal_restored
from .options import Parser, add_machine_options, seed_range
from .steps import say


def _run(prepared: launch.Launch, timeout: float | None) -> int:
    answered = True
    with terminal_restored():
        machine = Machine(prepared, timeout)
        cut_short = machine.watch(machine.process)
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


def main(arguments: list[str]) -> int:
    parser = Parser("skerry run", "Boot to the shell in /home, or run one line.")
    add_machine_options(parser)
    parser.add_argument(
        "--seeds",
        metavar="A..B",
        type=seed_range,
        help="run the line with each of these seeds, until one fails",
    )
    options = parser.parse_args(arguments)
    if options.seeds is not None:
        from . import seeds

        return seeds.run(options, arguments, _run)
    if options.print_command:
        launch.print_command(options)
        return 0
    with launch.prepared(options) as prepared:
        return _run(prepared, options.timeout)
