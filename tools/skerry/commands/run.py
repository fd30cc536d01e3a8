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


def main(arguments: list[str]) -> int:
    own, for_qemu = split_at_dashes(arguments)
    parsed = parser().parse_args(own)
    options = machine_options(parsed, for_qemu)
    if parsed.seeds is not None:
        from . import seeds

        seeds.refuse_clashes(parsed)
        return seeds.run(parsed.line, options, parsed.seeds, arguments)
    if parsed.print_command:
        launch.print_command(parsed.line, options)
        return 0
    return call(parsed.line, exclusive=True, **options)
