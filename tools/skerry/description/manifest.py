# SPDX-License-Identifier: GPL-2.0-or-later
"""Manifests: what init starts. Compiles their TOML to the form in abi/manifest.h."""

import json
import re
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import SkerryError
from ..paths import ROOT, HostPath
from . import config
from .config import Table
from .groups import PAGE_SIZE

DIRECTORY = ROOT / "images/manifests"

MAGIC = b"Manfst01"
MAX_PROGRAMS = 24
MAX_ARGUMENTS = 256
MAX_SIZE = 1 << 20
MAX_STRINGS_SIZE = 1 << 19  # of one program, with a pointer for each string
MAX_PROGRAM_SIZE = 1 << 30
HIGHEST_PRIORITY = 31
PERCENT_BIT = 1 << 63

NAME_SIZE, SERVICE_SIZE, PLACEMENT_SIZE = 32, 48, 24
PROGRAM = struct.Struct(f"<{NAME_SIZE}s{SERVICE_SIZE}s{PLACEMENT_SIZE}s5IH?B3Q")

HOST_GATES = ("stdin", "stdout", "stderr", "disks")
MODULES = ("root", "home")
QUOTA_SHARED, QUOTA_FIXED, QUOTA_PERCENT = range(3)

EVERY_SERVICE = "*"
FILES_SERVICE = "files"
PAGER_SERVICE = "pager"
KEYS = (
    *("file", "builtin", "arguments", "serves", "uses"),
    *("modules", "host", "pe", "priority", "quota", "enabled"),
    *("restart", "kill_servers"),
)


def _check_name(table: Table, key: str, name: str, size: int) -> None:
    if not name or not name.isprintable():
        raise table.error(key, "a name must be printable, and not empty")
    if len(name.encode()) >= size:
        raise table.error(key, f"a name can have at most {size - 1} bytes")


def _optional_name(table: Table, key: str, size: int) -> str:
    name = table.text(key, "")
    if key in table:
        _check_name(table, key, name, size)
    return name


def _set_of(members: Iterable[bool]) -> int:
    return sum(member << index for index, member in enumerate(members))


def _bits(table: Table, key: str, choices: Sequence[str]) -> int:
    chosen = table.texts(key)
    for name in chosen:
        if name not in choices:
            raise table.error(key, f'holds "{name}"; give {", ".join(choices)}')
    return _set_of(name in chosen for name in choices)


def _percentage(table: Table, key: str) -> int:
    """Get the number of a value like "75%", or zero if it is anything else."""
    text = table.text(key) if key in table and table.holds(key, str) else ""
    match = re.fullmatch(r"([1-9][0-9]?) ?%", text)
    return int(match[1]) if match else 0


def _count(quota: Table, key: str, most: int, default: int) -> int:
    if percent := _percentage(quota, key):
        return PERCENT_BIT | percent
    return quota.integer(key, 1, most, default)


def _quota(table: Table) -> tuple[int, int, int, int, int]:
    """Get the kind, the percentage, and the three resources."""
    if "quota" not in table:
        return QUOTA_SHARED, 0, 0, 0, 0
    if not table.holds("quota", Table):
        if not (percent := _percentage(table, "quota")):
            raise table.error("quota", 'must be from "1%" to "99%", or a table')
        return QUOTA_PERCENT, percent, 0, 0, 0

    quota = table.table("quota")
    quota.allow("memory", "objects", "vpes")
    percent = _percentage(quota, "memory")
    memory = 0 if percent else quota.size("memory", 0, 64 << 30, 0)
    if memory % PAGE_SIZE:
        raise quota.error("memory", "must be a multiple of 4 KiB")
    objects = _count(quota, "objects", 1 << 20, 1024)
    return QUOTA_FIXED, percent, memory, objects, _count(quota, "vpes", 1 << 16, 1)


def _restarts(table: Table, service: str) -> bool:
    if not table.boolean("restart", False):
        return False
    if not service:
        raise table.error("restart", "only a program that serves is restarted")
    if service == FILES_SERVICE:
        raise table.error("restart", f'the server of "{service}" holds lasting state')
    return True


def _host_file(table: Table) -> Path | None:
    if "file" not in table:
        return None
    from ..elf import is_elf

    if "builtin" in table:
        raise table.error("file", "a program has either a file or a builtin")
    path = table.path("file")
    try:
        if not path.is_file():
            raise table.error("file", f"there is no file {path}")
        if not is_elf(path):
            raise table.error("file", f"{path} is not an ELF executable")
        if path.stat().st_size > MAX_PROGRAM_SIZE:
            raise table.error("file", f"{path} is larger than any scratchpad")
    except OSError as error:
        raise table.error("file", f"{path}: {error.strerror}") from error
    return path.absolute()


class Program:
    """One table under `program`."""

    def __init__(self, programs: Table, name: str) -> None:
        table = programs.table(name)
        _check_name(programs, name, name, NAME_SIZE)
        self.name = name
        self.table = table
        self.service = _optional_name(table, "serves", SERVICE_SIZE)
        if re.search("[,:/*]", self.service):
            raise table.error("serves", "a service's name has none of , : / *")
        if self.service in HOST_GATES + MODULES:
            raise table.error("serves", f'the name "{self.service}" is reserved')

        self.restarts = _restarts(table, self.service)
        self.kills_servers = table.boolean("kill_servers", False)

        self._file = _host_file(table)
        self._builtin = table.text("builtin", name)
        self.is_shell = not self._file and self._builtin == "shell"
        self._placement = _optional_name(table, "pe", PLACEMENT_SIZE)
        self._uses = table.texts("uses")
        self._host_gates = _bits(table, "host", (*HOST_GATES, "snapshots"))
        self._modules = _bits(table, "modules", MODULES)
        self._quota = _quota(table)
        self._priority = table.integer("priority", 0, HIGHEST_PRIORITY, 0)
        self._arguments = [text.encode() for text in (name, *table.texts("arguments"))]
        if any(b"\0" in argument for argument in self._arguments):
            raise table.error("arguments", "an argument cannot contain a zero byte")
        if cause := _arguments_excess(self._arguments):
            raise table.error("arguments", cause)

    def check_uses(self, services: list[str]) -> None:
        for name in self._uses:
            if name == self.service:
                raise self.table.error("uses", f'it serves "{name}" itself')
            if name != EVERY_SERVICE and name not in services:
                known = f"; there are {', '.join(services)}" if services else ""
                raise self.table.error("uses", f'no program serves "{name}"{known}')

    def _may_open(self, server: "Program") -> bool:
        named = EVERY_SERVICE in self._uses or server.service in self._uses
        return named and bool(server.service) and server is not self

    def encode(
        self, programs: list["Program"], more_arguments: list[bytes]
    ) -> tuple[bytes, bytes]:
        """Return the ManifestProgram, and the arguments."""
        arguments = self._arguments + more_arguments
        if cause := _arguments_excess(arguments):
            raise SkerryError(f"{self.name}: {cause}")
        quota_kind, percent, *resources = self._quota
        description = PROGRAM.pack(
            self.name.encode(),
            self.service.encode(),
            self._placement.encode(),
            _set_of(self._may_open(server) for server in programs),
            self._host_gates,
            self._modules,
            len(arguments),
            quota_kind,
            percent,
            "priority" in self.table,
            self._priority,
            *resources,
        )
        return description, b"".join(argument + b"\0" for argument in arguments)

    def executable(self, builtins: dict[str, Path]) -> Path:
        if self._file:
            return self._file
        if self._builtin in builtins:
            return builtins[self._builtin]
        known = f"the built-in programs are {', '.join(sorted(builtins))}"
        if "builtin" in self.table:
            raise self.table.error("builtin", f'is "{self._builtin}", but {known}')
        raise self.table.error("file", f"is missing, and {known}")


def _arguments_excess(arguments: list[bytes]) -> str | None:
    if len(arguments) > MAX_ARGUMENTS:
        return f"there can be at most {MAX_ARGUMENTS - 1} arguments"
    if sum(len(argument) + 9 for argument in arguments) >= MAX_STRINGS_SIZE:
        return f"the arguments must fit in {config.format_size(MAX_STRINGS_SIZE)}"
    return None


def _enabled_names(table: Table) -> list[str]:
    """Get the programs in the order of their start: as written, the main last."""
    programs = table.table("program")
    for name in programs:
        programs.table(name).allow(*KEYS)
    names = [name for name in programs if programs.table(name).boolean("enabled", True)]
    main = table.text("main")
    if main not in names:
        raise table.error("main", f'is "{main}", but no such program is enabled')
    if len(names) > MAX_PROGRAMS:
        cause = f"has {len(names)} programs, but can have {MAX_PROGRAMS}"
        raise table.error("program", cause)
    return sorted(names, key=lambda name: name == main)


class Manifest:
    """A checked manifest. Each of its `programs` is a VPE, as init is."""

    def __init__(self, table: Table) -> None:
        table.allow("main", "program")
        self._table = table
        self.programs = [
            Program(table.table("program"), name) for name in _enabled_names(table)
        ]
        servers: dict[str, str] = {}
        for program in self.programs:
            if other := servers.get(program.service):
                cause = f'{other} serves "{program.service}" already'
                raise program.table.error("serves", cause)
            if program.service:
                servers[program.service] = program.name
        for program in self.programs:
            program.check_uses(list(servers))

    def require_shell(self) -> None:
        """For a caller that has lines to run."""
        if not self.programs[-1].is_shell:
            cause = "must be the shell for a Machine; skerry.call boots any manifest"
            raise self._table.error("main", cause)

    def drop_pager(self) -> None:
        """Leave it out, for a board that has no use for one."""
        *others, main = self.programs
        self.programs = [*(p for p in others if p.service != PAGER_SERVICE), main]

    def encode(self, main_arguments: list[bytes]) -> bytes:
        """Make the module "manifest", with more arguments for the main program."""
        main = self.programs[-1]
        parts = [
            program.encode(self.programs, main_arguments if program is main else [])
            for program in self.programs
        ]
        descriptions = b"".join(description for description, _ in parts)
        data = (
            MAGIC
            + struct.pack("<Q", len(parts))
            + descriptions.ljust(MAX_PROGRAMS * PROGRAM.size, b"\0")
            + struct.pack("<I", _set_of(p.restarts for p in self.programs))
            + struct.pack("<I", _set_of(p.kills_servers for p in self.programs))
            + b"".join(arguments for _, arguments in parts)
        )
        if len(data) > MAX_SIZE:
            limit = config.format_size(MAX_SIZE)
            raise self._table.error("program", f"all arguments must fit in {limit}")
        return data

    def modules(self, build_dir: Path, stripped: bool = False) -> dict[str, Path]:
        """Name the executables of init and of the programs, as init expects.

        The built-in ones can be had `stripped` of their debug information.
        """
        directory = build_dir / "images/manifests"
        paths = json.loads((directory / "programs.json").read_bytes())
        builtins = {
            name: directory / f"{Path(path).name}.stripped"
            if stripped
            else build_dir / path
            for name, path in paths.items()
        }
        modules = {"init": builtins.pop("init")}
        for program in self.programs:
            modules[f"program/{program.name}"] = program.executable(builtins)
        return modules


def load(spec: HostPath | None) -> Manifest:
    """Read NAME or FILE.toml."""
    return Manifest(config.load(spec, DIRECTORY, "manifest"))
