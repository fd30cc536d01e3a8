# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry cc`: GCC, with the flags of the SDK's package `skerry`.

With --logic, it builds the logic of an accelerator, which is for the host.
"""

import os
import signal
from typing import NoReturn

from ..building import packages, requirements
from ..errors import SkerryError
from . import sdk

USAGE = """\
usage: skerry cc [--logic] [GCC's options] FILE...

Compile and link a native program with GCC, the native library and musl:

  skerry cc -O2 hello.c -o hello && skerry run --add hello -c ./hello

options:
  --logic  build the logic of an accelerator instead, as a shared object

All else goes to GCC, which `gcc --help` describes."""

STOPS_BEFORE_LINKING = {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"}


def _links(arguments: list[str]) -> bool:
    has_input = any(word == "-" or not word.startswith("-") for word in arguments)
    return has_input and STOPS_BEFORE_LINKING.isdisjoint(arguments)


def _become(command: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(command[0], command)


def main(arguments: list[str]) -> int:
    if arguments in (["--help"], ["-h"]):
        print(USAGE)
        return 0
    package = "skerry"
    if "--logic" in arguments:
        arguments.remove("--logic")
        package = "skerry-logic"
    elif "-shared" in arguments and _links(arguments):
        raise SkerryError(
            "cc: -shared: programs are static; an accelerator's logic takes --logic"
        )
    directory = sdk.directory()
    packages.require_program("gcc", requirements.DEBIAN_CC)
    # Ours come last, so that the user's headers and libraries are found first.
    # Backtraces and GDB need -g, which changes no code. A -g0 of the user's wins.
    command = ["gcc", "-g", *arguments, *sdk.flags(directory, package, "Cflags")]
    if _links(arguments):
        command += sdk.flags(directory, package, "Libs")
    _become(command)
