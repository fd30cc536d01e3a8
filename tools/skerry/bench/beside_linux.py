# SPDX-License-Identifier: GPL-2.0-or-later
"""The small benchmarks that are timed on both Skerry and Linux.

start to exit   All of `./skerry run -c true`; a Linux whose init only powers off
round trip      A native call of 8 bytes to a server on another core; the ping-pong
null call       A native call that the kernel's core only answers; getppid
ping-pong       Two processes pass 8 bytes to and fro through two pipes.
read, write,    A file of 32 MiB is opened, moved with an 8 KiB buffer, and closed.
copy, pipe      Or a process forks, and reads as much from its child.
first touch     One page of 16 MiB that are mapped, written to and unmapped
small program   A native program starts an empty one as the shell would, and waits.
                Linux has fork, execve and waitpid of the same executable.
large program   The same with 16 MiB of data that it never touches (thesis 5.13.5)
fork exec       fork, execve and waitpid of the empty program
stat            Of a file two directories down, by its whole path
sha256sum       BusyBox hashes its own executable four times.
shared core     The round trip on one core, which is switched twice; the ping-pong
prompt memory   What is resident, of the launcher and QEMU, at the shell's prompt
sparse mapping  Its growth while 10 MiB of a mapped GiB are touched, in 128 pieces
idle prompt     Their share of a host core over 1 s, on a pseudo-terminal

Linux boots afresh for the start and the two rows of memory. The others share a boot.
"""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from ..paths import BUSYBOX
from ..steps import Command
from .bare import bare_round_trip
from .kinds import Limit, Row
from .linux import MEMORY_TO_WORK, Linux
from .probes import (
    SKERRY_PROMPT,
    SKERRY_SHELL,
    Shell,
    idle_share,
    lifetime,
    memory_growth,
    prompt_memory,
    seconds_per_unit,
    shell,
    skerry_run,
)

WORK_MILLISECONDS = 300
HASHED_COPIES = 4
LINUX_PROMPT = rb"/home # "
LINUX_PROGRAMS = [
    "fork-exec",
    "get-parent",
    "large-program",
    "pipe-ping-pong",
    "small-program",
    "stat-file",
    "touch-pages",
    "transfer",
]


class Baseline(contextlib.ExitStack):
    """Linux, which is fetched and booted only once a row needs it."""

    def __init__(self, programs: Path) -> None:
        super().__init__()
        self._programs = programs

    @cached_property
    def linux(self) -> Linux:
        scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="skerry-"))
        return Linux(self._programs / "linux-init", Path(scratch))

    @cached_property
    def shell(self) -> Shell:
        files = [self._programs / name for name in LINUX_PROGRAMS]
        command = self.linux.command(BUSYBOX, "sh", files, MEMORY_TO_WORK)
        return self.enter_context(shell(command, LINUX_PROMPT))

    def timing(self, name: str, *arguments: str) -> Callable[[], float]:
        line = " ".join([f"/{name}", str(WORK_MILLISECONDS), *arguments])
        return lambda: self.shell.seconds_per_unit(line)


def round_trips(programs: Path, milliseconds: int = WORK_MILLISECONDS) -> Command:
    line = f"serve echo ./echo-server & with echo ./echo-client {milliseconds}"
    return skerry_run(line, programs / "echo-server", programs / "echo-client")


def _hashing(baseline: Baseline) -> Row:
    """BusyBox hashes its own executable, which both systems have, once to warm up."""
    data = BUSYBOX.read_bytes()
    digest = hashlib.sha256(data).hexdigest().encode()

    def line(busybox: str) -> str:
        command = f"{busybox} sha256sum{f' {busybox}' * HASHED_COPIES}"
        timed = f"echo start; {command} && echo stop {HASHED_COPIES * len(data)}"
        return f"{busybox} sha256sum {busybox}; {timed}"

    return Row(
        "sha256sum",
        "MiB/s",
        partial(seconds_per_unit, skerry_run(line("./busybox"), BUSYBOX), digest),
        lambda: baseline.shell.seconds_per_unit(line("/busybox"), digest),
        factor=1,
    )


def rows_beside_linux(baseline: Baseline, programs: Path) -> list[Row]:
    def on_skerry(name: str, *words: str, file: str = "") -> Callable[[], float]:
        line = " ".join([f"./{name}", str(WORK_MILLISECONDS), *words, file])
        files = [programs / each for each in (name, file) if each]
        return partial(seconds_per_unit, skerry_run(line, *files))

    def alike(name: str, program: str, factor: float) -> Row:
        return Row(name, "us", on_skerry(program), baseline.timing(program), factor)

    def moving(way: str, factor: float) -> Row:
        copying: Command = [programs / "host-memcpy", str(WORK_MILLISECONDS), way]
        limit = Limit("memcpy", partial(seconds_per_unit, copying), share=0.5)
        ours, theirs = on_skerry("transfer", way), baseline.timing("transfer", way)
        return Row(way, "MiB/s", ours, theirs, factor, limit=limit)

    def starting(name: str, starter: str, program: str, factor: float) -> Row:
        theirs = baseline.timing("fork-exec", f"/{program}")
        return Row(name, "us", on_skerry(starter, file=program), theirs, factor)

    def talking(name: str, *options: str, factor: float) -> Row:
        ours = partial(seconds_per_unit, [*round_trips(programs), *options])
        theirs = baseline.timing("pipe-ping-pong")
        return Row(name, "us", ours, theirs, factor, limit=None if options else bare)

    bare = Limit("bare cores", partial(bare_round_trip, programs, WORK_MILLISECONDS))
    sparse = programs / "map-sparsely"
    return [
        Row(
            "start to exit",
            "ms",
            partial(lifetime, skerry_run("true")),
            lambda: lifetime(baseline.linux.command(), b"powering off"),
            factor=12,
        ),
        talking("round trip", factor=80),
        Row(
            "null call",
            "us",
            on_skerry("null-call"),
            baseline.timing("get-parent"),
            factor=1 / 2.5,
            limit=bare,
        ),
        alike("ping-pong", "pipe-ping-pong", factor=8),
        moving("read", factor=5),
        moving("write", factor=6),
        moving("copy", factor=6),
        moving("pipe", factor=6),
        alike("first touch", "touch-pages", factor=3),
        starting("small program", "start-process", "small-program", factor=1),
        starting("large program", "start-process", "large-program", factor=1),
        starting("fork exec", "fork-exec", "small-program", factor=2),
        alike("stat", "stat-file", factor=1.2),
        _hashing(baseline),
        Row(
            "prompt memory",
            "MiB",
            partial(prompt_memory, SKERRY_SHELL, SKERRY_PROMPT),
            lambda: prompt_memory(baseline.linux.command(BUSYBOX, "sh"), LINUX_PROMPT),
            factor=3,
        ),
        Row(
            "sparse mapping",
            "MiB",
            partial(memory_growth, skerry_run("./map-sparsely", sparse)),
            lambda: memory_growth(baseline.linux.command(sparse)),
            under=12,
        ),
        Row(
            "idle prompt",
            "%",
            partial(idle_share, SKERRY_SHELL, SKERRY_PROMPT),
            lambda: baseline.shell.idle_share(),
            under=1,
        ),
        talking("shared core", "--cores=1", factor=2),
    ]
