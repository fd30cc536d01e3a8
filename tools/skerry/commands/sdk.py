# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry sdk`: tells a build system where the SDK is, and what its flags are."""

import argparse
import contextlib
import os
import re
import shlex
import zlib
from pathlib import Path

from ..building import build
from ..messages import print_lines, say
from ..options import Parser
from ..paths import cache_dir

PACKAGES = ("skerry", "skerry-logic", "skerry-bare", "skerry-kernel")

# pkgconf 1.8 leaves quotes and brackets bare, and tears an accent's bytes apart.
FIT_FOR_PKGCONF = re.compile(r"[\w ./+@,=-]+", re.ASCII)


def directory() -> Path:
    return build.update("sdk-files").path("sdk")


def flags(sdk: Path, package: str, field: str) -> list[str]:
    """The "Cflags" or "Libs" of a package, for which nobody needs pkg-config."""
    lines = (sdk / "pkgconfig" / f"{package}.pc").read_text().splitlines()
    (line,) = (each for each in lines if each.startswith(f"{field}:"))
    return [word.replace("${prefix}", str(sdk)) for word in line.split()[1:]]


def _for_pkgconf(sdk: Path) -> Path:
    """The directory, by a path that pkgconf can print."""
    if FIT_FOR_PKGCONF.fullmatch(str(sdk)):
        return sdk
    link = cache_dir() / f"sdk-{zlib.crc32(bytes(sdk)):08x}"
    if not FIT_FOR_PKGCONF.fullmatch(str(link)):
        say(
            f"pkgconf may garble the path {sdk}; set XDG_CACHE_HOME to a directory "
            "without accents or punctuation, and ask again"
        )
        return sdk
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(sdk)
    return link


def _execute(program: str, *arguments: str) -> int:
    from . import run

    line = shlex.join([f"./{os.path.basename(program)}", *arguments])
    return run.main([f"--add={program}", "-c", line])


def parser() -> Parser:
    parser = Parser("skerry sdk", "Print the directory of the SDK, or a part of it.")
    add = parser.add_mutually_exclusive_group().add_argument
    for option, part, what in [
        ("--cross-file", "cross/skerry.ini", "Meson's cross file"),
        ("--pkg-config-path", "pkgconfig", "the directory for PKG_CONFIG_PATH"),
    ]:
        add(option, dest="part", action="store_const", const=part, help=what)
    for option, tool in [("--cflags", "compiler"), ("--libs", "linker")]:
        add(
            option,
            metavar="PACKAGE",
            choices=PACKAGES,
            help=f"the {tool}'s flags, one to a line, for one of %(choices)s",
        )
    add(
        "--exec",
        nargs=argparse.REMAINDER,
        help="run a program of the host's in a machine, with the arguments after it",
    )
    return parser


def main(arguments: list[str]) -> int:
    # All after --exec is the program's, even a `--`.
    if arguments[:1] == ["--exec"] and arguments[1:]:
        return _execute(*arguments[1:])
    options = parser().parse_args(arguments)
    if options.exec is not None:
        parser().error("--exec needs a program")

    sdk = directory()
    if options.cflags:
        print_lines(flags(sdk, options.cflags, "Cflags"))
    elif options.libs:
        print_lines(flags(sdk, options.libs, "Libs"))
    elif options.part == "pkgconfig":
        print_lines([_for_pkgconf(sdk) / options.part])
    else:
        print_lines([sdk / (options.part or "")])
    return 0
