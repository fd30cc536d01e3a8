# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry run --seeds A..B`: one line under each seed of a range, until one fails.

The machine is prepared once, and a fork of the launcher runs it for each seed.
Several run at a time, but the user sees what a loop over the seeds would show:
the output in their order, and the lowest seed that fails.
"""

import contextlib
import os
import select
import shlex
import signal
import stat
import sys
import tempfile
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from signal import SIGKILL, SIGQUIT
from types import FrameType
from typing import IO, NoReturn

from ..errors import EXIT_FAILURE, Signalled, SkerryError, spelled
from ..messages import say
from ..options import Options
from ..paths import COMMAND_FILES, IS_INSTALLED, ROOT
from ..running import launch
from ..running.children import ChildSetup
from ..running.foreground import run_to_end

MOST_AT_ONCE = 16
LEAD = 4  # how many runs may be ahead of the oldest, for each that runs at once
MOST_HELD_BACK = 16 << 20  # of a run's output; then it waits for its turn
PIECE = 64 << 10

# The options that do not go with --seeds, and why
ONE_RESULT = "each run would overwrite it; give it to the command that replays one"
CLASHES = {
    "seed": "give either one seed or a range",
    "parallel": "such a run does not repeat",
    "disk": "a run would change it for the next; use `skerry fs extract` and --add",
    "get": ONE_RESULT,
    "trace": ONE_RESULT,
    "stats": ONE_RESULT,
    "snapshot": ONE_RESULT,
    "resume": "a snapshot keeps the seed that it has",
    "print_command": "a command has one seed; use --seed",
}


def refuse_clashes(parsed: Namespace) -> None:
    for name, reason in CLASHES.items():
        value = vars(parsed)[name]
        if value is not None and value is not False and value != []:
            raise SkerryError(f"--seeds does not go with {spelled(name)}: {reason}")
    if parsed.line is None:
        raise SkerryError("--seeds needs a line to run: give -c LINE")


class _Input:
    """Standard input, read as far as some run wants it and kept for the others."""

    def __init__(self, record: IO[bytes]) -> None:
        self._record = record
        self.size = 0
        self.has_ended = os.isatty(0)
        self._name = self._name_of_file()

    @staticmethod
    def _name_of_file() -> str | None:
        with contextlib.suppress(OSError):
            name, info = os.readlink("/proc/self/fd/0"), os.fstat(0)
            is_whole = stat.S_ISREG(info.st_mode) and os.lseek(0, 0, os.SEEK_CUR) == 0
            if is_whole and os.path.samestat(info, os.stat(name)):
                return name
        return None

    def fetch(self) -> None:
        try:
            piece = os.read(0, PIECE)
        except BlockingIOError:
            return
        except OSError as error:
            raise SkerryError(f"standard input: {error.strerror}") from error
        self._record.write(piece)
        self._record.flush()
        self.size += len(piece)
        self.has_ended = not piece

    def piece_at(self, offset: int) -> bytes:
        return os.pread(self._record.fileno(), PIECE, offset)

    def keep(self) -> str:
        """Return the name of a file that has it, and that outlasts the command."""
        if self._name or not self.size:
            return self._name or os.devnull
        COMMAND_FILES.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(prefix="input-", dir=COMMAND_FILES)
        with open(descriptor, "wb") as file:
            file.writelines(map(self.piece_at, range(0, self.size, PIECE)))
        return name


class _Screen:
    """Our output and error. On a terminal, a line of progress follows them."""

    def __init__(self) -> None:
        self._is_terminal = os.isatty(2)
        self._progress = ""
        self._is_in_line = False

    def write(self, stream: int, data: bytes) -> None:
        self.show_progress("")
        if stream == 2 or os.isatty(stream):
            self._is_in_line = not data.endswith(b"\n")
        while data:
            select.select([], [stream], [])
            try:
                data = data[os.write(stream, data) :]
            except BlockingIOError:
                continue
            except BrokenPipeError:
                raise
            except OSError as error:
                raise SkerryError(f"the line's output: {error.strerror}") from error

    def show_progress(self, text: str) -> None:
        if self._is_terminal and not self._is_in_line and text != self._progress:
            self._progress = text
            with contextlib.suppress(OSError):
                os.write(2, f"\033[K{text}\r".encode())

    def conclude(self, message: str) -> None:
        self.show_progress("")
        if self._is_in_line:
            with contextlib.suppress(OSError):
                os.write(2, b"\n")
        say(message)


class _Run:
    """One seed's launcher, in a process group of its own, and its three pipes."""

    def __init__(self, seed: int, work: Callable[[int], int]) -> None:
        self.seed = seed
        self.status: int | None = None
        self.held_back: list[tuple[int, bytes]] = []
        self.held_size = 0
        self.input_offset = 0

        their_input, our_input = os.pipe()
        our_output, their_output = os.pipe()
        self.input: int | None = our_input
        self.outputs = {our_output: 1}  # each pipe, and where its bytes go
        their_error = their_output
        if not os.path.sameopenfile(1, 2):
            our_error, their_error = os.pipe()
            self.outputs[our_error] = 2
        streams = [their_input, their_output, their_error]

        setup = ChildSetup(SIGKILL)
        self.pid = os.fork()
        if self.pid == 0:
            self._be_the_launcher(setup, streams, work)
        os.setpgid(self.pid, self.pid)
        for descriptor in set(streams):
            os.close(descriptor)
        os.set_blocking(our_input, False)

    def _be_the_launcher(
        self, setup: ChildSetup, streams: list[int], work: Callable[[int], int]
    ) -> NoReturn:
        status = EXIT_FAILURE
        try:
            os.setpgid(0, 0)
            setup()
            signal.signal(SIGQUIT, lambda *_: None)
            for number, descriptor in enumerate(streams):
                os.dup2(descriptor, number)
            # No run sees the end of its input while another holds that pipe.
            os.closerange(3, 1 + max(map(int, os.listdir("/proc/self/fd"))))
            status = work(self.seed)
        except (SkerryError, OSError) as error:
            say(str(error))
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(status)

    def feed(self, source: _Input) -> None:
        assert self.input is not None
        try:
            piece = source.piece_at(self.input_offset)
            self.input_offset += os.write(self.input, piece)
        except BrokenPipeError:
            self.close_input()

    def close_input(self) -> None:
        if self.input is not None:
            os.close(self.input)
            self.input = None

    def listen(self, pipe: int) -> None:
        if data := os.read(pipe, PIECE):
            self.held_back.append((self.outputs[pipe], data))
            self.held_size += len(data)
            return
        os.close(pipe)
        del self.outputs[pipe]
        if not self.outputs:
            self._reap()

    def _reap(self) -> None:
        self.close_input()
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.status = code if code >= 0 else 128 - code

    def send_signal(self, number: int) -> None:
        if self.status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def abandon(self) -> None:
        """It saves nothing, so it needs no power button."""
        if self.status is None:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.killpg(self.pid, SIGKILL)
                self._reap()


class _Sweep:
    """`runs` has those that were started and not yet shown, the oldest first."""

    def __init__(self, seeds: range, work: Callable[[int], int], source: _Input):
        self._seeds, self._work, self._input = seeds, work, source
        self._at_once = min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)
        self._runs: deque[_Run] = deque()
        self.screen = _Screen()
        self.seed = seeds.start  # all below it have passed

    def run(self) -> int:
        """Return zero, or the status with which `seed` has failed."""
        signal.signal(SIGQUIT, self._ask_who_waits)
        try:
            while self.seed in self._seeds:
                self._start_runs()
                if (status := self._show_oldest()) is None:
                    last = self._seeds[-1]
                    self.screen.show_progress(f"skerry: seed {self.seed} of {last}")
                    self._move_bytes()
                elif status != 0:
                    return status
                else:
                    self._runs.popleft()
                    self.seed += 1
            return 0
        finally:
            for run in self._runs:
                run.abandon()
            self.screen.show_progress("")

    def _ask_who_waits(self, _number: int, _frame: FrameType | None) -> None:
        if self._runs:
            self._runs[0].send_signal(SIGQUIT)

    def _start_runs(self) -> None:
        while (
            (seed := self.seed + len(self._runs)) in self._seeds
            and not any(run.status for run in self._runs)
            and sum(run.status is None for run in self._runs) < self._at_once
            and len(self._runs) < LEAD * self._at_once
        ):
            self._runs.append(_Run(seed, self._work))

    def _show_oldest(self) -> int | None:
        oldest = self._runs[0]
        for stream, data in oldest.held_back:
            self.screen.write(stream, data)
        oldest.held_back, oldest.held_size = [], 0
        return oldest.status

    def _move_bytes(self) -> None:
        """Wait until some pipe is ready, and serve those that are."""
        outputs: dict[int, _Run] = {}
        inputs: dict[int, _Run] = {}
        wants_input = False
        for run in self._runs:
            if run.held_size < MOST_HELD_BACK:
                outputs |= dict.fromkeys(run.outputs, run)
            if run.input is None:
                continue
            if run.input_offset < self._input.size:
                inputs[run.input] = run
            elif self._input.has_ended:
                run.close_input()
            else:
                wants_input = True

        sources = [0, *outputs] if wants_input else [*outputs]
        readable, writable, _ = select.select(sources, inputs, [])
        for pipe in writable:
            inputs[pipe].feed(self._input)
        for pipe in readable:
            if pipe == 0:
                self._input.fetch()
            else:
                outputs[pipe].listen(pipe)


def _with_seed(arguments: list[str], seed: int) -> Iterator[str]:
    """The parser takes no word for a value that looks like an option."""
    yield from ("--seed", str(seed))
    words = iter(arguments)
    for word in words:
        if word == "--seeds":
            next(words)
        elif not word.startswith("--seeds="):
            yield word


def _replay(arguments: list[str], seed: int, source: _Input) -> str:
    """It names its input, since a terminal would make the run another one."""
    program = "./skerry" if Path.cwd() == ROOT else str(ROOT / "skerry")
    if IS_INSTALLED:
        program = "skerry"
    command = shlex.join([program, "run", *_with_seed(arguments, seed)])
    return f"{command} < {shlex.quote(source.keep())}"


def run(line: str, options: Options, seeds: range, arguments: list[str]) -> int:
    """All else is from the command's `arguments`."""
    with (
        launch.prepared(line, options) as prepared,
        tempfile.TemporaryFile(dir=prepared.scratch) as record,
    ):

        def work(seed: int) -> int:
            prepared.set_seed(seed)
            try:
                return run_to_end(prepared)
            finally:
                for socket in prepared.scratch.glob(f"gdb*-{os.getpid()}"):
                    socket.unlink()

        source = _Input(record)
        sweep = _Sweep(seeds, work, source)
        try:
            status = sweep.run()
            verdict = f"failed with status {status}"
        except Signalled as signalled:
            status, verdict = 128 + signalled.number, "was interrupted"

        if status == 0:
            sweep.screen.conclude(f"seeds {seeds[0]}..{seeds[-1]} passed")
        else:
            command = _replay(arguments, sweep.seed, source)
            sweep.screen.conclude(
                f"seed {sweep.seed} {verdict}; to replay it:\n  {command}"
            )
        return status
