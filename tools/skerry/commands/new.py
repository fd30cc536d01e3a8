# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry new`: makes a project from one of the SDK's templates."""

import os
import re
import shlex
import shutil
import sys
import unicodedata
from functools import partial
from pathlib import Path

from ..errors import SkerryError
from ..messages import print_lines
from ..options import Parser
from ..paths import IS_INSTALLED, ROOT
from . import sdk

KINDS = {
    "program": "a native program",
    "server": "a server with its client",
    "accelerator": "an accelerator",
    "kernel": "a copy of Skerry's kernel",
    "bare-kernel": "a minimal kernel",
}

# Meson or Ninja cannot build a project with one of these in its name.
REFUSED = ":\\|"
# Unicode's controls, bytes that are no UTF-8, and its ends of lines and paragraphs
NOT_TEXT = ("Cc", "Cs", "Zl", "Zp")


def _name_of(text: str) -> str:
    name = os.path.basename(os.path.abspath(text)) if text else ""
    if not name.strip():
        raise SkerryError("a project needs a name, such as `skerry new hello`")
    for character in name:
        if character in REFUSED:
            raise SkerryError(f'{name}: Meson cannot have "{character}" in a name')
        if unicodedata.category(character) in NOT_TEXT:
            raise SkerryError(f"{name!a}: a name has to be one line of UTF-8 text")
    return name


def _files(kind: str, name: str) -> dict[Path, bytes]:
    """By their paths in the project, with the name in each one's own syntax."""
    spellings = {
        "@MESON_NAME@": name.replace("'", "\\'"),
        "@MARKDOWN_NAME@": re.sub(r"[`*_\[\]<>&#~$]", r"\\\g<0>", name),
        "@KIND@": KINDS[kind],
    }
    pattern = re.compile("|".join(spellings))
    templates, files = sdk.directory() / "templates", {}
    for template in (templates / "common", templates / kind):
        for file in filter(Path.is_file, sorted(template.rglob("*"))):
            text = pattern.sub(lambda m: spellings[m[0]], file.read_text("utf-8"))
            # By their real names, they would act on the tree that holds them.
            path = file.relative_to(template)
            files[path.with_name(re.sub(r"^dot-", ".", path.name))] = text.encode()
    return files


def _require_room(directory: Path) -> None:
    if os.path.lexists(directory) and not directory.is_dir():
        raise SkerryError(f"{directory}: it exists, and is not a directory")
    if directory.is_dir() and any(directory.iterdir()):
        raise SkerryError(f"{directory}: it is not empty; name a new directory")


def _write(directory: Path, files: dict[Path, bytes]) -> None:
    """All of the files or none, and never over another."""
    made: list[Path] = []
    try:
        for name, content in files.items():
            path = directory / name
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    parent.mkdir()
                    made.append(parent)
            # The description of an accelerator is a command.
            mode = 0o777 if content.startswith(b"@=") else 0o666
            with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
                made.append(path)
                file.write(content)
    except BaseException:
        for path in reversed(made):
            (path.rmdir if path.is_dir() else path.unlink)()
        raise


def _next_commands(directory: Path) -> list[str]:
    commands = []
    if not shutil.which("skerry"):
        script = Path(sys.argv[0]).absolute() if IS_INSTALLED else ROOT / "skerry"
        commands.append(
            f'export PATH={shlex.quote(str(script.parent))}:"$PATH"'
            if script.name == "skerry"
            else "# First put the directory of the skerry command on your PATH."
        )
    if not all(map(shutil.which, ("gcc", "meson", "ninja"))):
        commands.append("sudo apt install gcc libc6-dev meson")
    if not directory.samefile("."):
        prefix = "./" if str(directory).startswith("-") else ""
        commands.append(f"cd {shlex.quote(prefix + str(directory))}")
    return [*commands, "meson setup build", "meson test -C build"]


def parser() -> Parser:
    parser = Parser("skerry new", "Make a small Meson project, with a test.")
    parser.add_argument(
        "directory", metavar="DIRECTORY", help="new or empty; it names the project"
    )
    parser.add_argument(
        "--kind",
        choices=KINDS,
        default="program",
        help=f"{'; '.join(KINDS.values())} (default: %(default)s)",
    )
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    name = _name_of(options.directory)
    # Or "absent/../full" would pass for a new directory.
    directory = Path(os.path.normpath(options.directory))
    _require_room(directory)
    _write(directory, _files(options.kind, name))

    lines = [f'Made {KINDS[options.kind]} in "{directory}". Build and test it:', ""]
    lines += [f"    {command}" for command in _next_commands(directory)]
    print_lines(lines)
    return 0
