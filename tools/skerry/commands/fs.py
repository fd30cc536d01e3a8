# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry fs`: disk files on the host. Paths in them are as the guest sees them."""

import os

from ..building import build
from ..errors import SkerryError
from ..options import Parser
from ..running.volumes import HOME, destination, guest_path, image_tool, is_in_home


def parser() -> Parser:
    parser = Parser("skerry fs", "Work with the files of `skerry run --disk`.")
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, text: str) -> Parser:
        command: Parser = commands.add_parser(name, help=text, description=text)
        command.add_argument("file", metavar="FILE")
        return command

    add("new", "make an empty disk file")
    listing = add("ls", "list a file or tree in it")
    listing.add_argument("guest", metavar="GUEST", nargs="?", default=HOME)
    extract = add("extract", "copy a file or tree out of it")
    extract.add_argument("guest", metavar="GUEST")
    extract.add_argument("host", metavar="HOST", nargs="?")
    add("check", "verify its checksum and structure")
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    products = build.update("images/tool/skerry-image")
    rest = []
    if "guest" in options and not is_in_home(guest_path(options.guest)):
        raise SkerryError(f"{options.guest}: a disk file holds only {HOME}")
    if options.command == "ls":
        rest = [options.guest]
    elif options.command == "extract":
        name = os.path.basename(guest_path(options.guest))
        rest = [options.guest, destination(products, options.host or name)]
    image_tool(products, options.command, "--at", HOME, "--", options.file, *rest)
    return 0
