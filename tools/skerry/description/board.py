# SPDX-License-Identifier: GPL-2.0-or-later
"""Boards: reads and checks their TOML, and turns it into QEMU's options.

The limits are those of abi/; tests/e2e/test_board.py holds the two together.
"""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import SkerryError, option_error, spelled
from ..paths import HostPath
from . import config
from .config import Table, format_size
from .groups import (
    BOARDS,
    KINDS_WITH_PORTS,
    MAX_USER_PES,
    MIB,
    X86_KINDS,
    Group,
    core_group,
    pages,
    qemu_size,
    user_group,
)

MAX_DRAM = 64 << 30
MIN_BOOT_SCRATCHPAD = 8 * MIB
MIN_KERNEL_SCRATCHPAD = 80 * MIB

# The kernel's settings that are durations, with their limits in nanoseconds
DURATIONS = {"slice": (10**4, 10**9), "idle_delay": (1, 10**9)}
MIN_VPES, MAX_VPES = 2, 1024
MAX_CHECK = 10**9
MAX_SEMAPHORES = 4096
HEADERS_PER_VPE = 2  # in the kernel's DTU

# The swap of a board that does not say. With no paged core to share instead,
# it has to take every VPE: this is 320 scratchpads of 128 MiB.
DEFAULT_SWAP = 8 << 30
DEFAULT_SWAP_WITHOUT_PAGING = 40 << 30

# What the servers and the kernel's own tables need beside the modules
SPARE_DRAM = 32 * MIB

# What a board must allow for Skerry's own files, so that it outlasts their growth
OWN_FILES_CHARGE = 4 * MIB

# The most that init sets aside for a flat program's tables and buffers
PAGING_DRAM = 8 * MIB

# How many VPEs a group of stream accelerators or stack cores takes, given the DRAM
STREAM_PLACES = 256

# A job leaves a place free for every so many that it has (abi/boot.h). Those
# come on top of the swap that the board asks for, so that one job can fill that.
PLACES_RATIO = 16

# QEMU keeps the code that it has translated, also that of programs which have
# ended, until this cache is full. Its own default would have it grow to 1 GiB.
# With a thread for each core, each of 256 parts must hold the largest block.
MIN_TRANSLATION_CACHE, MAX_TRANSLATION_CACHE = 32 * MIB, 2 << 30
DEFAULT_TRANSLATION_CACHE = 128 * MIB
TRANSLATION_CACHE_PER_CORE = 4 * MIB


class Hardware(NamedTuple):
    """All that a run needs of its board."""

    cores: list[str]  # QEMU's options before the host port
    accelerators: list[str]  # and after it
    translation_cache: int
    home_room: int
    root_room: int


def _kernel(table: Table) -> Group:
    table.allow("memory", "endpoints", "headers", *DURATIONS, "vpes", "swap", "check")
    return core_group("kernel", "spm", 1, table, MIN_KERNEL_SCRATCHPAD)


def _vpes(table: Table, headers: int) -> int:
    most = headers // HEADERS_PER_VPE
    vpes = table.integer("vpes", MIN_VPES, MAX_VPES, default=min(most, MAX_VPES))
    if vpes > most:
        raise table.error(
            "vpes", f"is {vpes}, but the kernel's {headers} headers allow only {most}"
        )
    return vpes


def _setting(text: str) -> Table:
    """Read KEY=VALUE as a line of TOML in which a string needs no quotes."""
    key, equals, spelling = text.partition("=")
    if not equals or not key.strip():
        raise option_error(
            "settings", f'"{text}" is not KEY=VALUE, like pe.core.count=8'
        )
    value: object
    try:
        value = tomllib.loads(f"value = {spelling}")["value"]
    except (ValueError, RecursionError):
        value = spelling.strip()
    first, *rest = (part.strip() for part in key.split("."))
    for part in reversed(rest):
        value = {part: value}
    return Table({first: value}, spelled("settings"))


class Board:
    """A machine that has passed every check that needs only its description."""

    def __init__(
        self,
        spec: HostPath | None,
        settings: Iterable[str] = (),
        cores: int | None = None,
    ) -> None:
        table = config.load(spec, BOARDS, "board")
        for setting in settings:
            table.merge(_setting(setting))
        table.allow(
            "counters",
            "dram",
            "files",
            "kernel",
            "pe",
            "semaphores",
            "translation_cache",
        )
        self._table = table
        self._cores_given = cores is not None

        self.dram = pages(table, "dram", SPARE_DRAM, MAX_DRAM)
        self._has_counters = table.boolean("counters", default=True)
        files = table.table("files")
        files.allow("home", "root")
        self.home_room = pages(files, "home", MIB, MAX_DRAM)
        self.root_room = pages(files, "root", MIB, MAX_DRAM)
        self.kernel = _kernel(table.table("kernel"))
        groups = [user_group(table.table("pe"), pe) for pe in table.table("pe")]
        self.groups = [group for group in groups if group.kind in X86_KINDS]
        self.accelerators = [group for group in groups if group.kind not in X86_KINDS]
        # Stack cores come last, so that they move no accelerator of a user's board.
        self.accelerators.sort(key=lambda group: group.kind == "stack")
        if not self.groups:
            raise table.error("pe", "the board has no group of x86 cores")
        if cores is not None:
            self._set_cores(cores)
        self._make_room_for_cores()
        if (total := self._user_pes()) > MAX_USER_PES:
            raise self._count_error(
                f"the board has {total} user PEs, but {MAX_USER_PES} is the most"
            )
        if not self.cores:
            raise self._count_error("a board needs at least one x86 core")
        self.translation_cache = table.size(
            "translation_cache",
            MIN_TRANSLATION_CACHE,
            MAX_TRANSLATION_CACHE,
            max(DEFAULT_TRANSLATION_CACHE, self.cores * TRANSLATION_CACHE_PER_CORE),
        )

        self.semaphores = table.integer("semaphores", 0, MAX_SEMAPHORES, default=0)

        kernel = table.table("kernel")
        self.vpes = _vpes(kernel, self.kernel.headers)
        self.swap = self._swap(kernel)
        self._check = kernel.integer("check", 0, MAX_CHECK, default=0)
        self._durations = {
            key: kernel.duration(key, *limits)
            for key, limits in DURATIONS.items()
            if key in kernel
        }

    @property
    def cores(self) -> int:
        return sum(group.size for group in self.groups)

    def _user_pes(self) -> int:
        return self.cores + sum(group.size for group in self.accelerators)

    def _make_room_for_cores(self) -> None:
        """Leave out the accelerators that nobody asked for, from the last on."""
        for group in self.accelerators[::-1]:
            asked_for = not self._table.table("pe").comes_from(group.name, BOARDS)
            if self._user_pes() > MAX_USER_PES and not asked_for:
                self.accelerators.remove(group)

    @property
    def has_paged_cores(self) -> bool:
        return bool(self._groups_of("paged"))

    def _groups_of(self, kind: str) -> list[Group]:
        return [group for group in self.groups if group.kind == kind and group.size]

    def _swap(self, kernel: Table) -> int:
        room = MAX_DRAM - self.dram
        if "swap" in kernel:
            swap = pages(kernel, "swap", 0, MAX_DRAM)
        elif self.has_paged_cores:
            swap = min(room, DEFAULT_SWAP)
        else:
            swap = min(room, DEFAULT_SWAP_WITHOUT_PAGING)
        if swap > room:
            raise kernel.error(
                "swap",
                f"is {format_size(swap)}, but dram leaves only {format_size(room)} "
                f"of the {format_size(MAX_DRAM)} that a machine can have",
            )
        return swap if self._groups_of("spm") else 0

    def _scratchpad_places(self) -> int:
        """How many VPEs the scratchpad cores take. Each group has equal swap."""
        groups = self._groups_of("spm")
        return sum(
            max(group.size, self.swap // len(groups) // group.memory)
            for group in groups
        )

    def _flat_memory(self, programs: int) -> int:
        """The DRAM that the first programs take, by being on paged cores.

        They take the free cores in order, and then share the paged ones.
        """
        cores = [
            group.memory + PAGING_DRAM if group.kind == "paged" else 0
            for group in self.groups
            for _ in range(group.size)
        ]
        sharing = max(0, programs - len(cores))
        return sum(cores[:programs]) + sharing * max(cores)

    def _set_cores(self, cores: int) -> None:
        """Take cores away from the last groups, or add them to the first."""
        for i in reversed(range(len(self.groups))):
            change = cores - self.cores
            if change < 0 or i == 0:
                group = self.groups[i]
                self.groups[i] = group._replace(size=max(0, group.size + change))

    def _count_error(self, cause: str) -> SkerryError:
        if self._cores_given:
            return option_error("cores", cause)
        largest = max(self.groups + self.accelerators, key=lambda group: group.size)
        return self._table.table("pe").table(largest.name).error("count", cause)

    def require_vpes(self, programs: Sequence[str]) -> None:
        kernel = self._table.table("kernel")
        names = ", ".join(programs)
        if self.vpes < (vpes := len(programs) + 1):
            cause = f"is {self.vpes}, but the host port, {names} are {vpes}"
            raise kernel.error("vpes", cause)
        places = self._scratchpad_places()
        if not self.has_paged_cores and places < len(programs):
            cause = (
                f"too few cores to boot: {names} are {len(programs)} programs, and "
                f"with {format_size(self.swap)} of kernel.swap the cores take {places}"
            )
            raise self._count_error(cause)
        first = next(g for g in self.groups if g.size)
        if first.memory < MIN_BOOT_SCRATCHPAD:
            least = format_size(MIN_BOOT_SCRATCHPAD)
            raise (
                self._table.table("pe")
                .table(first.name)
                .error(
                    "memory",
                    f"is {format_size(first.memory)}, but init and the servers start "
                    f"on the first cores, and need {least}",
                )
            )

    def require_dram(self, module_bytes: int, own_bytes: int, programs: int) -> None:
        """Of the modules, `own_bytes` are Skerry's. Adds DRAM if they need it."""
        needed = module_bytes + SPARE_DRAM + self._flat_memory(programs)
        asked = -(-(needed - max(0, own_bytes - OWN_FILES_CHARGE)) // MIB) * MIB
        if self.dram < asked:
            raise self._table.error(
                "dram",
                f"is {format_size(self.dram)}, but files.home, files.root and the "
                f"system need {format_size(asked)}",
            )
        self.dram = min(max(self.dram, -(-needed // MIB) * MIB), MAX_DRAM - self.swap)

    def _stream_swap(self) -> int:
        """The kernel splits it equally, so the largest scratchpad decides."""
        present = [group for group in self.accelerators if group.size]
        sizes = [group.memory for group in present if group.kind in KINDS_WITH_PORTS]
        places = STREAM_PLACES + STREAM_PLACES // PLACES_RATIO
        wanted = places * len(sizes) * max(sizes, default=0)
        return min(wanted, MAX_DRAM - self.dram - self.swap)

    def _spare_swap(self) -> int:
        wanted = -(-self.swap // PLACES_RATIO // MIB) * MIB
        return min(wanted, MAX_DRAM - self.dram - self.swap - self._stream_swap())

    def qemu_options(self) -> list[str]:
        """All but the accelerators and stack cores, which follow the host port."""
        swap = self.swap + self._spare_swap() + self._stream_swap()
        settings = {**self._durations, "vpes": self.vpes, "swap": swap}
        if self._stream_swap():
            settings["stream_swap"] = self._stream_swap()
        if self._check:
            settings["check"] = self._check
        line = " ".join(f"{name}={value}" for name, value in settings.items())
        options = ["-append", line, "-m", qemu_size(self.dram + swap)]
        if not self._has_counters:
            options += ["-M", "counters=off"]
        for group in (self.kernel, *self.groups):
            if group.size:
                options += ["-device", group.device()]
        if self.semaphores:
            options += ["-device", f"skerry-semaphores,slots={self.semaphores}"]
        return options

    def accelerator_options(self, shipped_logics: Path) -> list[str]:
        options = []
        for group in self.accelerators:
            if not group.size:
                continue
            if group.logic and not (shipped_logics / group.logic).exists():
                raise self._unknown_logic(group.name, group.logic, shipped_logics)
            options += ["-device", group.device(shipped_logics)]
        return options

    def hardware(self, shipped_logics: Path) -> Hardware:
        return Hardware(
            self.qemu_options(),
            self.accelerator_options(shipped_logics),
            self.translation_cache,
            self.home_room,
            self.root_room,
        )

    def own_logics(self) -> list[Path]:
        """Those that do not come with Skerry."""
        logics = {each.logic for each in self.accelerators if each.size}
        return sorted(file for file in logics if file and file.is_absolute())

    def _unknown_logic(self, group: str, logic: Path, shipped: Path) -> SkerryError:
        names = ", ".join(sorted(file.stem for file in shipped.glob("*.so")))
        cause = f'no logic is called "{logic.stem}"; give {names} or a FILE.so'
        return self._table.table("pe").table(group).error("logic", cause)
