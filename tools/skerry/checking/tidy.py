# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs clang-tidy on our files, each with the flags of the build that compiles it."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..building import qemu_build
from ..errors import SkerryError
from ..paths import BUILD, MESON_BUILD, ROOT, qemu_dir

DATABASE = BUILD / "tidy/compile_commands.json"

# Options of GCC's code generation that clang 14 refuses
GCC_ONLY = re.compile(
    r" -f(no-tree-loop-distribute|trivial-auto-var-init|zero-call-used-regs)\S*"
)

# QEMU's MIN and MAX declare two variables at once, wherever they are used.
NOT_WITHIN_QEMU = "-readability-isolate-declaration"


def _write_database() -> dict[Path, Path]:
    """Merge our build's with QEMU's, and return the name that each file has there."""
    entries = json.loads((MESON_BUILD / DATABASE.name).read_bytes())
    if (qemu_dir() / "obj" / DATABASE.name).exists():
        entries += qemu_build.our_compile_commands()
    names: dict[Path, Path] = {}
    chosen = []
    for entry in entries:
        name = Path(os.path.normpath(Path(entry["directory"], entry["file"])))
        # A file that is compiled several times is checked once.
        if name.resolve() not in names:
            names[name.resolve()] = name
            chosen.append(entry | {"command": GCC_ONLY.sub("", entry["command"])})
    DATABASE.parent.mkdir(exist_ok=True)
    DATABASE.write_text(json.dumps(chosen))
    return names


def _passes(file: Path, is_built: bool) -> bool:
    command = ["clang-tidy-14", "--quiet", f"--config-file={ROOT}/.clang-tidy"]
    if file.is_relative_to(qemu_dir()):
        command.append(f"--checks={NOT_WITHIN_QEMU}")
    # A file that only a test compiles is taken for a plain host program.
    includes = [
        f"-I{ROOT / each}" for each in ("", "userland/include", "accel/include")
    ]
    flags = ["-p", str(DATABASE.parent)] if is_built else ["--", *includes]
    result = subprocess.run(
        [*command, str(file), *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if result.returncode != 0:
        print(result.stdout.decode(errors="replace"), end="", flush=True)
    return result.returncode == 0


def check(files: Sequence[str]) -> None:
    names = _write_database()
    paths = [Path(file).resolve() for file in files]
    known_as = [names.get(path, path) for path in paths]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(_passes, known_as, [path in names for path in paths]))
    if not all(results):
        raise SkerryError(f"clang-tidy objects to {results.count(False)} files")
