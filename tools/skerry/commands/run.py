# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry run`: boots to the shell, or runs one line."""

from .. import call
from ..options import (
    Parser,
    add_machine_options,
    machine_options,
    seed_range,
    split_at_dashes,
)
from ..running import launch


def parser() -> Parser:
    parser = Parser(
        "skerry run",
        "Boot to the shell in /home, or run one line.",
        "%(prog)s [OPTION]... [-- QEMU's options]",
    )
    add_machine_options(parser)
    parser.add_argument(
        "--seeds",
        metavar="A..B",
        type=seed_range,
        help="run the line with each of these seeds, until one fails",
    )
    return parser


def _advice(unknown: str) -> str:
    """For those who expect it to work as `sh` does, or as QEMU does."""
    if not unknown.startswith("-"):
        return "; a line goes in quotes after -c, and --add brings its files"
    return "" if unknown.startswith("--") else "; QEMU's options go after --"


def main(arguments: list[str]) -> int:
    own, for_qemu = split_at_dashes(arguments)
    parsed, unknown = parser().parse_known_args(own)
    if unknown:
        words = " ".join(unknown)
        parser().error(f"unrecognized arguments: {words}{_advice(unknown[0])}")
    options = machine_options(parsed, for_qemu)
    if parsed.seeds is not None:
        from . import seeds

        seeds.refuse_clashes(parsed)
        return seeds.run(parsed.line, options, parsed.seeds, arguments)
    if parsed.print_command:
        launch.print_command(parsed.line, options)
        return 0
    return call(parsed.line, exclusive=True, **options)
