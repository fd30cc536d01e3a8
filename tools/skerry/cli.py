# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line: picks a command's module, and reports how it failed.

Each module has a `main(arguments) -> status`, and is imported only when it is
used, since Python's imports take about as long as Skerry's boot.
"""

import importlib
import os
import signal
from types import FrameType

from . import build
from .errors import EXIT_FAILURE, SkerryError, explain
from .steps import say

# name: (module, what it does)
COMMANDS = {
    "run": ("run", "boot to the shell, or run one line with -c"),
    "debug": ("debug", "the same machine under GDB"),
    "test": ("suite", "run the regression suite"),
    "fuzz": ("fuzz", "fuzz parts of Skerry on the host"),
    "bench": ("bench.command", "measure Skerry beside Linux under QEMU"),
    "cc": ("cc", "GCC, set up for native programs"),
    "new": ("new", "make a project: a program, server, accelerator or kernel"),
    "sdk": ("sdk", "tell where the headers, libraries and cross file are"),
    "as": ("stack.assemble", "assemble a program for the stack core"),
    "dis": ("stack.disassemble", "disassemble one"),
    "fs": ("fs", "make, list, extract and check disk files"),
}


class _Signalled(BaseException):
    """Unwinds a command, so that its temporary files and children go."""

    def __init__(self, number: int) -> None:
        self.number = number


def _raise_signalled(number: int, _frame: FrameType | None) -> None:
    raise _Signalled(number)


def _usage() -> str:
    lines = [f"  {name:8}{text}" for name, (_, text) in COMMANDS.items()]
    return "\n".join(
        [
            "usage: skerry COMMAND [ARGUMENT]...\n",
            *lines,
            "\n`skerry COMMAND --help` and docs/commands.md tell more.",
        ]
    )


def _fill_standard_streams() -> None:
    """Keep files that we open from becoming a closed standard stream."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        raise SkerryError(f"which command?\n{_usage()}")
    name = arguments[0]
    if name in ("-h", "--help", "help"):
        print(_usage())
        return 0
    if name not in COMMANDS and name != "internal":
        raise SkerryError(f'there is no command "{name}"\n{_usage()}')
    if name == "run":
        build.look_ahead("system")
    module_name = COMMANDS[name][0] if name in COMMANDS else name
    module = importlib.import_module(f".{module_name}", __package__)
    status: int = module.main(arguments[1:])
    return status


def main(arguments: list[str]) -> int:
    _fill_standard_streams()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _raise_signalled)
    try:
        return _dispatch(arguments)
    except SkerryError as error:
        say(str(error))
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        say(explain(error))
    except _Signalled as signalled:
        if arguments[:1] != ["internal"]:
            say("interrupted; the same command goes on from here")
        return 128 + signalled.number
    return EXIT_FAILURE
