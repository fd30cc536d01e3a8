# SPDX-License-Identifier: GPL-2.0-or-later
"""The workloads of thesis 8.2: their programs, inputs and command lines.

The tests and the benchmarks share them. A workload runs in an empty directory
two levels below the inputs and the programs, with its output in `output`.
"""

import random
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

from ..building import packages, requirements
from ..paths import BUILD, ROOT
from ..steps import Stamp, locked, output_of, run_step

SOURCES = ROOT / "tests/workloads"
KIB = 1024

# name: (compiler, source, Debian's static libraries)
PROGRAMS = {
    "leveldb": ("g++", "leveldb.cc", ["-lleveldb", "-lsnappy"]),
    "lua": ("gcc", "lua.c", ["-llua5.4", "-lm"]),
    "sqlite": ("gcc", "sqlite.c", ["-lsqlite3", "-lm"]),
    "threads": ("g++", "threads.cc", []),
}

# 128 KiB to 8,192 KiB, and 16 MiB in all
ARCHIVED_KIB = [128, 128, 256, 512, 1024, 2048, 4096, 8192]
WORDS = (
    "Lorem ipsum dolor sit amet consectetur adipiscing elit Donec Duis Nulla "
    "vitae magna tempor labore aliqua enim minim veniam quis nostrud Sed ut"
)


@dataclass(frozen=True)
class Workload:
    """`summary` is a shell line that prints the result, the same on any system."""

    name: str
    inputs: list[str]  # of those that `make_inputs` makes
    stages: list[list[str]]
    summary: str = "cat output"


def _pipelines() -> list[Workload]:
    writers = [["cat", "../../text"], ["grep", "ipsum", "../../text"]]
    readers = [["awk", "/^D/ { count++ } END { print count }"], ["wc"]]
    return [
        Workload(f"{writer[0]}|{reader[0]}", ["text"], [writer, reader])
        for writer in writers
        for reader in readers
    ]


WORKLOADS = [
    Workload(
        "tar",
        ["files"],
        [["tar", "cf", "files.tar", "-C", "../..", "files"]],
        "for name in $(tar tf files.tar | grep -v /$ | sort); do"
        " echo $name; tar xOf files.tar $name | md5sum; done",
    ),
    Workload(
        "untar",
        ["files.tar"],
        [["tar", "xf", "../../files.tar"]],
        "md5sum files/* && stat -c '%n %a %Y' files/*",
    ),
    Workload("sha256sum", ["hashed"], [["sha256sum", "../../hashed"]]),
    Workload("sort", ["unsorted"], [["sort", "../../unsorted"]], "sha256sum output"),
    Workload(
        "find",
        ["tree"],
        [["find", "../../tree", "-name", "*7*"]],
        "sort output | sha256sum",
    ),
    Workload(
        "sqlite",
        ["sqlite", "entries.sql"],
        [["../../sqlite", "table.db", "../../entries.sql"]],
    ),
    Workload("leveldb", ["leveldb"], [["../../leveldb", "fill", "table", "512"]]),
    *_pipelines(),
]


def program(name: str) -> Path:
    """Link one of PROGRAMS, unless it is there and current."""
    compiler, source, libraries = PROGRAMS[name]
    executable = BUILD / "workloads" / name
    command = [compiler, "-static", "-O2", "-g", "-Wall", "-Werror"]
    command += [str(SOURCES / source), *libraries, "-o", str(executable)]
    with locked(executable.with_name("lock")):
        packages.install_debian(requirements.DEBIAN_WORKLOADS)
        versions = output_of(["dpkg-query", "-W", *requirements.DEBIAN_WORKLOADS])
        text = (SOURCES / source).read_bytes()
        built = Stamp(executable.with_suffix(".stamp"), command, versions, text)
        if not (built.is_current() and executable.exists()):
            built.clear()
            run_step(f"building {name}", command)
            built.write()
    return executable


def _text(generator: random.Random, size: int, lines: int) -> str:
    """So many lines of words, of exactly that size together."""
    words = WORDS.split()
    lengths = (size * (at + 1) // lines - size * at // lines for at in range(lines))
    return "".join(
        " ".join(generator.choices(words, k=length // 2))[: length - 1] + "\n"
        for length in lengths
    )


def _sql(generator: random.Random, entries: int) -> str:
    """Each insertion is a transaction of its own."""
    values = _text(generator, 64 * entries, entries).splitlines()
    lines = [
        "CREATE TABLE entries (id INTEGER PRIMARY KEY, value TEXT);",
        *(f"INSERT INTO entries VALUES ({at}, '{v}');" for at, v in enumerate(values)),
        *(f"SELECT * FROM entries WHERE id = {at};" for at in range(entries)),
    ]
    return "\n".join(lines) + "\n"


def _as_roots(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mtime = 1_000_000_000
    return member


def pack(directory: Path, names: list[str], archive: Path) -> None:
    """Make an archive that is the same whoever makes it, and whenever."""
    with tarfile.open(archive, "w", format=tarfile.USTAR_FORMAT) as packed:
        for name in names:
            packed.add(directory / name, name, filter=_as_roots)


def make_inputs(directory: Path, divisor: int = 1) -> None:
    """Fill an empty directory with all that WORKLOADS need but BusyBox.

    `divisor` shrinks the largest: the archived files and the pipelines' text.
    """
    unit = KIB // divisor
    generator = random.Random(0)
    (directory / "files").mkdir()
    for index, size in enumerate(ARCHIVED_KIB):
        (directory / f"files/{index}").write_bytes(generator.randbytes(size * unit))
    pack(directory, ["files"], directory / "files.tar")

    for branch in (directory / f"tree/directory{index}" for index in range(24)):
        branch.mkdir(parents=True)
        for index in range(40):
            (branch / f"file{index}").touch()

    (directory / "hashed").write_bytes(generator.randbytes(512 * KIB))
    (directory / "unsorted").write_text(_text(generator, 256 * KIB, 408))
    (directory / "text").write_text(_text(generator, 1024 * unit, 13_000 // divisor))
    (directory / "entries.sql").write_text(_sql(generator, 32))
    for name in ("sqlite", "leveldb"):
        shutil.copy(program(name), directory)
