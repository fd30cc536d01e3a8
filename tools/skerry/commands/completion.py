# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry completion`: shtab makes a shell's script from the commands' parsers."""

import argparse
import importlib
import re

from ..building import packages, requirements
from ..cli import CHECKOUT_ONLY, COMMANDS
from ..options import Parser
from ..paths import IS_INSTALLED

# An argument with one of these in its placeholder names a file of the host.
FILE_WORDS = re.compile(r"FILE|HOST|DIR|OUTPUT|ELF")


def parser() -> Parser:
    parser = Parser(
        "skerry completion",
        "Print a script that completes Skerry's commands and options. "
        "In Bash: source <(skerry completion bash)",
    )
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="your shell")
    return parser


def _complete_files(command: argparse.ArgumentParser, completer: object) -> None:
    for action in command._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subcommand in action.choices.values():
                _complete_files(subcommand, completer)
        elif FILE_WORDS.search(str(action.metavar or action.dest.upper())):
            vars(action)["complete"] = completer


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
            commands.add_parser(name, help=text).add_argument("FILE", nargs="*")
    return whole


def main(arguments: list[str]) -> int:
    shell = parser().parse_args(arguments).shell
    packages.make_importable(requirements.PYTHON_COMPLETION)
    import shtab

    whole = _whole_parser()
    _complete_files(whole, shtab.FILE)
    print(shtab.complete(whole, shell), flush=True)
    return 0
