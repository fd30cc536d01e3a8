# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns the options of a command or a `Machine` into QEMU's arguments and files."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..building import build
from ..description import manifest
from ..description.board import Board
from ..description.groups import MIB, qemu_size, qemu_text
from ..errors import EXIT_FAILURE, SkerryError, option_error, spelled
from ..messages import messages_to, print_lines
from ..options import Options
from ..paths import COMMAND_FILES
from .volumes import Volumes, parse_add, parse_get, split_get

if TYPE_CHECKING:
    from ..tracing.recorder import Recorder


def _module(name: str, file: Path, size: int | None = None) -> list[str]:
    device = f"skerry-module,name={qemu_text(name)},file={qemu_text(file.absolute())}"
    return ["-device", device if size is None else f"{device},size={qemu_size(size)}"]


def _wants_recorder(options: Options) -> bool:
    if options["trace"] is None and (options["trace_kind"] or options["trace_vpe"]):
        kind, vpe, trace = map(spelled, ("trace_kind", "trace_vpe", "trace"))
        raise SkerryError(f"{kind} and {vpe} need {trace}")
    return options["trace"] is not None or options["stats"] is not None


def _snapshot_place(options: Options) -> Path | None:
    if options["snapshot"] is None:
        return None
    from ..snapshots.archive import checked_place

    try:
        place = checked_place(os.fspath(options["snapshot"]))
    except SkerryError as error:
        raise option_error("snapshot", error) from None
    others = [(name, options[name]) for name in ("disk", "trace", "stats")]
    others += [("get", host) for _, host in map(split_get, options["get"])]
    for name, other in others:
        if other and os.path.realpath(other) == str(place):
            if name == "get" and place.is_dir():
                continue  # which takes both
            cause = f"{other}: is also the file of {spelled(name)}"
            raise option_error("snapshot", cause)
    return place


class Launch:
    """A machine that is ready to start. Mistakes in the options come up first.

    An `exclusive` one has this process to itself, as the commands' machines do. Any
    other leaves the signals and the garbage collector alone, and does not fork.
    A `remote` one has its shell serve requests (remote.py), and counts each line.
    `cleanup` gets what has to be undone once QEMU has ended.
    """

    def __init__(
        self,
        line: str | None,
        options: Options,
        scratch: Path,
        cleanup: contextlib.ExitStack,
        exclusive: bool = True,
        remote: bool = False,
    ) -> None:
        wants_recorder = _wants_recorder(options) or remote
        self.is_remote = remote
        self.scratch, self.is_exclusive = scratch, exclusive
        if remote and (options["snapshot"] or options["resume"]):
            raise SkerryError("snapshot and resume are for call(), not for a Machine")
        if {"stdio", "mon:stdio"} & {
            str(word).split(",")[0] for word in options["qemu"]
        }:
            raise SkerryError(
                "QEMU cannot have stdio, which is the guest's; give it a socket, "
                "as in -monitor unix:monitor,server=on,wait=off"
            )
        self.line, self.options = line, options
        self.snapshot_place = _snapshot_place(options)
        self.earlier_vpes: list[tuple[int, int, str, tuple[int, int] | None]] = []
        self._prepare(cleanup)
        self.prepared_at = time.time_ns()
        self._seed = self.options["seed"]
        self.recorder = self._start_recorder() if wants_recorder else None
        if self.recorder:
            # For the runs that never come to `finish`, as when QEMU crashes
            cleanup.callback(self.recorder.finish)

    def _prepare(self, cleanup: contextlib.ExitStack) -> None:
        """Find the `products`, the `hardware`, its `own_logics` and the `volumes`."""
        options, scratch = self.options, self.scratch
        self._board = Board(options["board"], options["settings"], options["cores"])
        programs = manifest.load(options["manifest"])
        if not self._board.has_paged_cores:
            programs.drop_pager()
        line = [] if self.line is None else [b"-c", os.fsencode(self.line)]
        if self.is_remote:
            programs.require_shell()
            line = [b"--remote"]
        (scratch / "manifest").write_bytes(programs.encode(line))
        adds = [copy for text in options["add"] for copy in parse_add(text)]
        gets = [copy for text in options["get"] for copy in parse_get(text)]
        self._board.require_vpes(["init", *(each.name for each in programs.programs)])

        with messages_to(None):  # A build is to show its progress.
            self.products = build.update("system")
        if options["kernel"] is not None:
            from .own_kernel import OwnKernel

            memory = self._board.kernel.memory
            self.products = OwnKernel(self.products, options["kernel"], memory, scratch)
        self._modules = {
            "helper": self.products.path("helper"),
            "manifest": scratch / "manifest",
            **programs.modules(self.products.directory, stripped=True),
        }
        self._manifest = programs
        self.added = [Path(copy.host) for copy in adds]
        self.own_logics = self._board.own_logics()
        self.volumes = Volumes(self.products, self._board)
        files = list(self._modules.values())
        own = [file for file in files if file.is_relative_to(self.products.directory)]
        self._board.require_dram(
            sum(file.stat().st_size for file in files)
            + sum(volume.size for volume in self.volumes.both),
            sum(
                file.stat().st_size for file in [*own, self.products.path("root_image")]
            ),
            1 + len(programs.programs),
        )
        self.hardware = self._board.hardware(self.products.path("logics"))
        cleanup.callback(self.volumes.close)
        self.volumes.prepare(options["disk"], adds, gets, scratch)

    def set_seed(self, seed: int) -> None:
        self._seed = seed

    def _start_recorder(self) -> "Recorder":
        from ..building import packages, requirements

        packages.make_importable(requirements.PYTHON_ELF)
        from ..tracing.recorder import Recorder

        recorder = Recorder(
            self.line,
            self.options,
            self.products,
            self.executables(),
            self.earlier_vpes,
            self.scratch,
            self.is_remote,
        )
        if self.is_exclusive:
            recorder.start_process()
        else:
            recorder.start_thread()
        return recorder

    def executables(self) -> list[tuple[str, Path]]:
        """The names and host files of what may run in the machine, init first."""
        from ..debugger.guest.programs import executables_in

        booted = [
            (name.removeprefix("program/"), file)
            for name, file in self._manifest.modules(self.products.directory).items()
        ]
        added = [each for host in self.added for each in executables_in(host)]
        pairs = self.products.arguments("root_programs")
        installed = [
            (Path(guest).name, self.products.directory / host)
            for guest, host in zip(pairs[::2], pairs[1::2], strict=True)
        ]
        # The host's own files come first, since those are what users know.
        on_disk = self.scratch / "disk"
        if self.volumes.home.lock is not None and not on_disk.exists():
            on_disk.mkdir()
            self.volumes.home.extract_executables(on_disk)
        return booted + added + installed + list(executables_in(on_disk))

    def command(self, status_fd: int | None = None) -> list[str]:
        command = [str(self.products.path("qemu"))]
        if self._seed is None:
            command += ["-M", "skerry"]
        else:
            command += ["-M", f"skerry,seed={self._seed}", "-icount", "shift=0"]
        tcg = f"tcg,tb-size={self.hardware.translation_cache // MIB}"
        if self.options["parallel"]:
            tcg += ",thread=multi"
        command += ["-accel", tcg]
        command += ["-nodefaults", "-display", "none"]
        command += ["-kernel", str(self.products.path("kernel"))]
        command += self.hardware.cores

        port = "skerry-host-port"
        for number, volume in enumerate(self.volumes.both):
            if volume.is_saved:
                port += f",disk{number}={qemu_text(volume.image)}"
        if status_fd is not None:
            port += f",status-fd={status_fd},ends-with-parent=on"
            port += f",watcher={os.getpid()}" if self.is_exclusive else ""
        command += ["-device", port]
        command += self.hardware.accelerators
        if self.recorder:
            tracer = f"skerry-tracer,file={qemu_text(self.recorder.pipe)}"
            command += ["-device", tracer + self.recorder.device_options()]
        return [*command, *self._contents(), *map(os.fsdecode, self.options["qemu"])]

    def _contents(self) -> list[str]:
        """QEMU's options for what is in the memory at the start."""
        command = []
        for name, file in self._modules.items():
            command += _module(name, file)
        for volume in self.volumes.both:
            command += _module(volume.name, volume.image, volume.size)
        return command

    def finish(self, status: int) -> int:
        """Fetch what `--get` names. That it failed never hides the line's failure."""
        complete = self.volumes.fetch()
        if self.recorder and not self.recorder.finish():
            complete = False
        return status if complete or status != 0 else EXIT_FAILURE


def _kind_of(options: Options) -> type[Launch]:
    if options["resume"] is None:
        return Launch
    from ..snapshots.resume import Resumed

    return Resumed


@contextlib.contextmanager
def prepared(
    line: str | None, options: Options, exclusive: bool = True, remote: bool = False
) -> Iterator[Launch]:
    with contextlib.ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="skerry-"))
        yield _kind_of(options)(
            line, options, Path(scratch).absolute(), cleanup, exclusive, remote
        )


def print_command(line: str | None, options: Options, *extra: str) -> None:
    """Print a command for the shell. Its files stay, under build/commands/."""
    import shlex

    if _wants_recorder(options):
        raise SkerryError("--print-command: QEMU alone cannot write --trace or --stats")
    COMMAND_FILES.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="", dir=COMMAND_FILES))
    try:
        with contextlib.ExitStack() as cleanup:
            command = _kind_of(options)(line, options, scratch, cleanup).command()
    except BaseException:
        shutil.rmtree(scratch)
        raise
    print_lines([shlex.join([*command, *extra])])
