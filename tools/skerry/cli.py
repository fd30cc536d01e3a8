# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line: picks a command's module, and reports how it failed.

Each module has a `main(arguments) -> status`, and a `parser()` if the shell is to
complete its options. It is imported only when it is used, since Python's imports
take about as long as Skerry's boot.
"""

import importlib
import os
import signal
from types import FrameType

from .building import build
from .errors import (
    EXIT_FAILURE,
    Signalled,
    SkerryError,
    explain,
    spell_options_as_flags,
)
from .messages import say
from .paths import IS_INSTALLED, ROOT

# name: (module, what it does)
COMMANDS = {
    "run": ("commands.run", "boot to the shell, or run one line with -c"),
    "debug": ("commands.debug", "the same machine under GDB"),
    "test": ("checking.suite", "run the regression suite"),
    "fuzz": ("checking.fuzz", "fuzz parts of Skerry on the host"),
    "bench": ("bench.command", "measure Skerry beside Linux under QEMU"),
    "cc": ("commands.cc", "GCC, set up for native programs"),
    "new": ("commands.new", "make a project: a program, server, accelerator or kernel"),
    "sdk": ("commands.sdk", "tell where the headers, libraries and cross file are"),
    "as": ("stack.assemble", "assemble a program for the stack core"),
    "dis": ("stack.disassemble", "disassemble one"),
    "fs": ("commands.fs", "make, list, extract and check disk files"),
    "completion": (
        "commands.completion",
        "print a script that completes these in your shell",
    ),
}
CHECKOUT_ONLY = ("test", "fuzz", "bench", "internal")


def _raise_signalled(number: int, _frame: FrameType | None) -> None:
    raise Signalled(number)


def _usage() -> str:
    def lines(need_checkout: bool) -> list[str]:
        return [
            f"  {name:12}{text}"
            for name, (_, text) in COMMANDS.items()
            if (name in CHECKOUT_ONLY) == need_checkout
        ]

    return "\n".join(
        [
            "usage: skerry COMMAND [ARGUMENT]...\n       skerry --version\n",
            *lines(need_checkout=False),
            "\nOnly as ./skerry, in a checkout of the sources:",
            *lines(need_checkout=True),
            "\n`skerry COMMAND --help` tells more. The manual is in",
            f"{ROOT / 'docs'}",
        ]
    )


def _help() -> str:
    return f"""\
Skerry is a QEMU machine with a data transfer unit beside every core and
accelerator, and a microkernel that runs it. To begin:

  skerry run                              a shell; try `help`, `ps` and `lspe`
  skerry run -c 'echo Uryyb | rot13'      one line, through an accelerator
  skerry cc hello.c -o hello && skerry run --add hello -c ./hello

{_usage()}"""


def _fill_standard_streams() -> None:
    """Keep files that we open from becoming a closed standard stream."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        raise SkerryError(f"which command?\n{_usage()}")
    name = arguments[0]
    if name == "help" and len(arguments) == 2 and arguments[1] in COMMANDS:
        return _dispatch([arguments[1], "--help"])
    if name in ("-h", "--help", "help"):
        print(_help())
        return 0
    if name == "--version":
        from . import version

        print(version.describe())
        return 0
    if name not in COMMANDS and name != "internal":
        raise SkerryError(f'there is no command "{name}"\n{_usage()}')
    if IS_INSTALLED and name in CHECKOUT_ONLY:
        raise SkerryError(
            f"`{name}` needs a checkout of Skerry's sources, and this is an "
            f"installation; in a checkout, run `./skerry {name}`"
        )
    if name == "run":
        build.look_ahead("system")
    module_name = COMMANDS[name][0] if name in COMMANDS else "commands.internal"
    module = importlib.import_module(f".{module_name}", __package__)
    status: int = module.main(arguments[1:])
    return status


def main(arguments: list[str]) -> int:
    _fill_standard_streams()
    spell_options_as_flags()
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
    except Signalled as signalled:
        if arguments[:1] != ["internal"]:
            say("interrupted; the same command goes on from here")
        return 128 + signalled.number
    return EXIT_FAILURE
