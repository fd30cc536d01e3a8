# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry cc`: GCC, with the flags that Meson's dependency `native` has."""

import os
import signal

from . import build

STOPS_BEFORE_LINKING = {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"}


def _links(arguments: list[str]) -> bool:
    has_input = any(word == "-" or not word.startswith("-") for word in arguments)
    return has_input and STOPS_BEFORE_LINKING.isdisjoint(arguments)


def main(arguments: list[str]) -> int:
    products = build.update("native-libraries")
    # Ours come last, so that the user's headers and libraries are found first.
    # Backtraces and GDB need -g, which changes no code. A -g0 of the user's wins.
    command = ["gcc", "-g", *arguments, *products.arguments("native_cc_args")]
    if _links(arguments):
        command += ["-x", "none", *products.arguments("native_libraries")]
        command += products.arguments("native_link_args")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp("gcc", command)
