# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry as`: the assembler's command."""

import os

from ..options import Parser
from .assembler import assemble_file
from .encoding import Encoding


def parser() -> Parser:
    parser = Parser("skerry as", "Assemble a program for the stack core.")
    parser.add_argument("source", metavar="FILE.stk")
    parser.add_argument("-o", dest="output", help="the executable; by default FILE")
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    output = options.output or os.path.splitext(options.source)[0]
    assemble_file(Encoding.current(), options.source, output)
    return 0
