# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry run`: boots to the shell, or runs one line."""

from .. import call
from ..options import (
    Parser,
    add_machine_options,
    keywords_of,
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
    options = parser().parse_args(own)
    options.qemu = for_qemu
    if options.seeds is not None:
        from . import seeds

        return seeds.run(options, arguments)
    if options.print_command:
        launch.print_command(options)
        return 0
    return call(options.line, exclusive=True, **keywords_of(options))
