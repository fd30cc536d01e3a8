# SPDX-License-Identifier: GPL-2.0-or-later
"""Says what the root volume holds, and has the image tool build it."""

import subprocess
import tempfile
from pathlib import Path

from ..elf import is_elf
from ..errors import SkerryError
from ..steps import output_of, run_step

DIRECTORIES = {"bin": "755", "dev": "755", "etc": "755", "home": "755", "tmp": "1777"}

# With Linux's numbers. It sets 60 aside for local use.
DEVICES = {
    "null": "1:3",
    "zero": "1:5",
    "full": "1:7",
    "random": "1:8",
    "urandom": "1:9",
    "tty": "5:0",
    "stdin": "60:0",
    "stdout": "60:1",
    "stderr": "60:2",
}

SYMLINKS = {
    # Scripts name their interpreters by either path.
    "usr/bin": "../bin",
    # Each program's POSIX layer has its own answer for where this one leads.
    "proc/self/exe": "program",
}


def _applets(busybox: str) -> list[str]:
    if "INTERP" in output_of(["readelf", "--program-headers", busybox]):
        raise SkerryError(f"{busybox}: is linked dynamically; install busybox-static")
    return [
        name for name in output_of([busybox, "--list"]).split() if name != "busybox"
    ]


def _without_debug_information(host: str, copy: Path) -> str:
    """It is two thirds of a program, and only the host's debugger reads it."""
    if not is_elf(Path(host)):
        return host
    run_step(f"stripping {host}", ["strip", "-S", "-o", copy, host], quiet=True)
    return str(copy)


def build(tool: str, output: str, busybox: str, files: dict[str, str]) -> None:
    """`files` maps paths in the image to host files, and wins over applets."""
    with tempfile.TemporaryDirectory() as scratch:
        stripped = {
            path: _without_debug_information(host, Path(scratch, str(number)))
            for number, (path, host) in enumerate(files.items())
        }
        _build(tool, output, busybox, stripped)


def _build(tool: str, output: str, busybox: str, files: dict[str, str]) -> None:
    links = {f"bin/{name}": "busybox" for name in _applets(busybox)} | SYMLINKS
    for path in files:
        if path.startswith("accel/"):
            links[path.replace("accel/", "bin/")] = f"../{path}"
    entries = [
        *(("directory", path, mode) for path, mode in DIRECTORIES.items()),
        *(("device", f"dev/{name}", number) for name, number in DEVICES.items()),
        *(("file", path, host) for path, host in sorted(files.items())),
        ("file", "bin/busybox", busybox),
        *(("symlink", path, links[path]) for path in sorted(links.keys() - files)),
    ]
    words = [word for entry in entries for word in entry]
    if subprocess.run([tool, "build", "--", output, *words]).returncode != 0:
        raise SkerryError(f"cannot build {output}")
