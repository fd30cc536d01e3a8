# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry cc`: GCC, with the flags that Meson's dependency `native` has.

With --logic, it builds the logic of an accelerator, which is for the host.
"""

import os
import signal
from typing import NoReturn

from . import build
from .paths import ROOT

STOPS_BEFORE_LINKING = {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"}


def _links(arguments: list[str]) -> bool:
    has_input = any(word == "-" or not word.startswith("-") for word in arguments)
    return has_input and STOPS_BEFORE_LINKING.isdisjoint(arguments)


def _become(command: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(command[0], command)


def main(arguments: list[str]) -> int:
    if "--logic" in arguments:
        arguments.remove("--logic")
        # Without -Bsymbolic, a function that is not static would give way to one of
        # the same name in QEMU's libraries. The C library has a `step`.
        flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic", f"-I{ROOT / 'accel/include'}"]
        _become(["gcc", "-g", *arguments, *flags])
    products = build.update("native-libraries")
    # Ours come last, so that the user's headers and libraries are found first.
    # Backtraces and GDB need -g, which changes no code. A -g0 of the user's wins.
    command = ["gcc", "-g", *arguments, *products.arguments("native_cc_args")]
    if _links(arguments):
        command += ["-x", "none", *products.arguments("native_libraries")]
        command += products.arguments("native_link_args")
    _become(command)
