# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry completion`: shtab makes a shell's script from the commands' parsers."""

import argparse
import importlib
import re
from collections.abc import Iterator

from ..building import packages, requirements
from ..cli import CHECKOUT_ONLY, COMMANDS
from ..options import Parser
from ..paths import IS_INSTALLED

# An argument with one of these in its placeholder names a file of the host.
FILE_WORDS = re.compile(r"FILE|HOST|DIR|OUTPUT|ELF")

# shtab's own takes the word as typed, so it finds no name with a space, nor `~`.
FISH_FILES = {
    "fish": "(_skerry_files)",
    "preamble": {
        "fish": """\
function _skerry_files
  set -l word (commandline -ct | string replace -r -- '^-[^=]*=' '')
  complete -C "_skerry_takes_any_file $word"
end
"""
    },
}


def parser() -> Parser:
    parser = Parser(
        "skerry completion",
        "Print a script that completes Skerry's commands and options. "
        "In Bash: source <(skerry completion bash)",
    )
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="your shell")
    return parser


def _arguments(command: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in command._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subcommand in action.choices.values():
                yield from _arguments(subcommand)
        else:
            yield action


def _prepare(argument: argparse.Action, files: object) -> None:
    placeholder = str(argument.metavar or argument.dest.upper())
    if FILE_WORDS.search(placeholder):
        vars(argument)["complete"] = files
    elif not argument.option_strings and not argument.choices:
        # With no action at all, Zsh would not insert an option in its place.
        vars(argument)["complete"] = {"zsh": "( )"}
    # Zsh would run what follows a colon as a command.
    argument.metavar = placeholder.replace(":", r"\:")


def _whole_parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser("skerry")
    whole.add_argument("--version", action="store_true", help="say which Skerry it is")
    commands = whole.add_subparsers()
    for name, (module_name, text) in COMMANDS.items():
        if IS_INSTALLED and name in CHECKOUT_ONLY:
            continue
        module = importlib.import_module(f"..{module_name}", __package__)
        if hasattr(module, "parser"):
            own = module.parser()
            commands.add_parser(name, help=text, parents=[own], add_help=False)
        else:
            plain = commands.add_parser(name, help=text)
            plain.add_argument("FILE", nargs=argparse.REMAINDER)
    return whole


def main(arguments: list[str]) -> int:
    shell = parser().parse_args(arguments).shell
    packages.make_importable(requirements.PYTHON_COMPLETION)
    import shtab

    whole = _whole_parser()
    for argument in _arguments(whole):
        _prepare(argument, shtab.FILE | FISH_FILES)
    print(shtab.complete(whole, shell), flush=True)
    return 0
