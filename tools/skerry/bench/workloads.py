# SPDX-License-Identifier: GPL-2.0-or-later
"""The workloads of thesis 8.2 on Skerry and on Linux.

Each system boots once, to BusyBox's shell, and is typed the same lines. A figure
counts only if the result is the host's.
"""

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from ..checking import workloads
from ..checking.workloads import WORKLOADS, Workload
from ..errors import SkerryError
from ..paths import BUSYBOX
from ..steps import Command
from .kinds import Row
from .linux import MEMORY_TO_WORK, Linux
from .probes import Shell, output, shell, skerry_run

PROMPT = rb"(?:/home|~)\S* # "

# The archives are to be 4 times as fast. The others may take 1.1 times as long.
ARCHIVERS = ("tar", "untar")
ARCHIVER_FACTOR = 4
OTHER_FACTOR = 1 / 1.1

# In one sample. Pipelines take long, and Linux has to hold all the archives.
FEW_RUNS = 3
MANY_RUNS = 8

# What Skerry's root volume has from the start
FURNISH_LINUX = (
    "/busybox mkdir -p /bin /dev /proc && /busybox mount -t proc proc /proc && "
    "/busybox mount -t devtmpfs dev /dev && /busybox --install -s /bin"
)


def stage_words(workload: Workload, applets: str = "/bin") -> str:
    """COMMAND [+ COMMAND], as the programs in tests/bench/ take a workload."""
    return " + ".join(
        shlex.join([name if "/" in name else f"{applets}/{name}", *arguments])
        for name, *arguments in workload.stages
    )


def _runner(workload: Workload, runs: int, applets: str = "/bin") -> str:
    """The line that runs it in the directories work/1 and so on."""
    command = f"../run-workload {runs} {stage_words(workload, applets)}"
    return f"rm -rf work && mkdir work && (cd work && {command})"


def _summary(workload: Workload, run: int) -> str:
    return f"(cd work/{run} && {workload.summary}) | sha256sum"


class Workloads(contextlib.ExitStack):
    """Both systems, and the inputs, of which each is made once it is needed."""

    def __init__(self, programs: Path, linux: Callable[[], Linux]) -> None:
        super().__init__()
        self._programs = programs
        self._linux = linux
        self._digests: dict[str, bytes] = {}

    @cached_property
    def _inputs(self) -> Path:
        scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="skerry-"))
        directory = Path(scratch)
        workloads.make_inputs(directory)
        shutil.copy(self._programs / "run-workload", directory)
        workloads.pack(directory, os.listdir(directory), directory / "inputs.tar")
        (directory / "bin").mkdir()
        output([BUSYBOX, "--install", "-s", directory / "bin"])
        return directory

    def _boot(self, command: Command, first_line: str, archive: str) -> Shell:
        system = self.enter_context(shell(command, PROMPT))
        system.answer(first_line)
        system.answer(f"tar xf {archive} && rm {archive}")
        return system

    @cached_property
    def _on_skerry(self) -> Shell:
        command = skerry_run("sh", self._inputs / "inputs.tar")
        return self._boot(command, "true", "inputs.tar")

    @cached_property
    def _on_linux(self) -> Shell:
        files = [self._inputs / "inputs.tar"]
        command = self._linux().command(BUSYBOX, "sh", files, MEMORY_TO_WORK)
        return self._boot(command, FURNISH_LINUX, "/inputs.tar")

    def _hosts_digest(self, workload: Workload) -> bytes:
        if workload.name not in self._digests:
            steps = [
                f"cd {shlex.quote(str(self._inputs))}",
                "umask 022",
                f"{_runner(workload, 1, '../../bin')} >/dev/null",
                _summary(workload, 1),
            ]
            printed = output([BUSYBOX, "sh", "-c", " && ".join(steps)])
            self._digests[workload.name] = printed.split()[0]
        return self._digests[workload.name]

    def _seconds(self, workload: Workload, runs: int, *, is_ours: bool) -> float:
        system = self._on_skerry if is_ours else self._on_linux
        system.answer(_runner(workload, 1))
        seconds = system.seconds_per_unit(_runner(workload, runs))
        if self._hosts_digest(workload) not in system.answer(_summary(workload, runs)):
            name = "Skerry" if is_ours else "Linux"
            raise SkerryError(f"{workload.name}: {name}'s result is not the host's")
        return seconds

    def _row(self, workload: Workload) -> Row:
        is_archiver = workload.name in ARCHIVERS
        runs = FEW_RUNS if is_archiver or len(workload.stages) > 1 else MANY_RUNS
        return Row(
            f"workload {workload.name}",
            "ms",
            partial(self._seconds, workload, runs, is_ours=True),
            partial(self._seconds, workload, runs, is_ours=False),
            factor=ARCHIVER_FACTOR if is_archiver else OTHER_FACTOR,
        )

    def rows(self) -> list[Row]:
        return [*map(self._row, WORKLOADS)]
