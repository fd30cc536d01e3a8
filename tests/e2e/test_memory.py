# SPDX-License-Identifier: GPL-2.0-or-later
"""Virtual memory as POSIX programs see it, and what becomes of those that fault."""

import re
import signal
from pathlib import Path

import pytest

from support.commands import Run, execute, without_backtraces
from support.guest import run_guest_tests
from support.sweeps import long

# How tests/posix/crash.c ends, and what the shell then says
FAULTS = {
    "null": "null pointer",
    "text": "write to read-only",
    "data": "jump to non-executable",
    "stack": "jump to non-executable",
    "overflow": "stack overflow",
    "mprotect": "write to read-only",
    "munmap": "write to unmapped",
}
LITTLE_MEMORY = [
    "--set=dram=256MiB",
    "--set=files.home=8MiB",
    "--set=files.root=8MiB",
    "--set=pe.core.memory=12MiB",
]


@pytest.mark.parametrize("name", ["probe-musl", "probe-glibc"])
def test_linux_confirms_what_the_probe_expects(
    build_dir: Path, tmp_path: Path, name: str
) -> None:
    probe = build_dir / "tests/posix" / name
    command = ["sh", "-c", 'ulimit -s 8192; exec "$0" paging page-faults', probe]
    assert execute(command, tmp_path).check() == "paging ok\npage-faults ok\n"


@pytest.mark.parametrize(
    "options",
    [
        pytest.param([], id="default"),
        pytest.param(["--seed=1"], id="seed-1"),
        *(long([f"--seed={seed}"], id=f"seed-{seed}") for seed in range(2, 10)),
    ],
)
def test_mappings_behave_as_on_linux(
    run: Run, build_dir: Path, options: list[str]
) -> None:
    adds = [f"--add={build_dir}/tests/posix/probe-{libc}" for libc in ("musl", "glibc")]
    line = "./probe-musl paging page-faults; ./probe-glibc paging page-faults"
    guest = run(line, *adds, *options)
    assert guest.check() == "paging ok\npage-faults ok\n" * 2


@pytest.mark.also_on_cores(2)
def test_a_fault_ends_its_program_alone_and_is_named(
    run: Run, build_dir: Path, tmp_path: Path
) -> None:
    crash = build_dir / "tests/posix/crash"
    for how in FAULTS:
        command = ["sh", "-c", 'ulimit -c 0; ulimit -s 8192; exec "$0" "$1"']
        assert execute([*command, crash, how], tmp_path).status == -signal.SIGSEGV

    guest = run("; ".join(f"./crash {how}; echo $?" for how in FAULTS), "--add", crash)
    assert guest.out == "139\n" * len(FAULTS)
    messages = without_backtraces(guest.err, len(FAULTS)).splitlines()
    for message, cause in zip(messages, FAULTS.values(), strict=True):
        assert re.search(rf"crash \(VPE \d+, PE \d+\): .*{cause}", message)


@pytest.mark.needs_groups(reason="it counts from a scratchpad")
def test_exhausted_memory_comes_back(run: Run, build_dir: Path) -> None:
    adds = [f"--add={build_dir}/tests/posix/{name}" for name in ("crash", "probe-musl")]
    # What lspe itself takes on a paged core depends on the frames that it gets.
    count = "./probe-musl free; @spm lspe -r"
    # The shell's first write to a stream opens a window, which it keeps.
    line = f"echo; echo >&2; {count}; echo =; ./crash exhaust; echo $?; echo =; {count}"
    guest = run(line, *adds, *LITTLE_MEMORY)
    before, status, after = guest.out.lstrip().split("=\n")
    assert (status, after) == ("137\n", before)
    err = without_backtraces(guest.err, 1)
    assert re.fullmatch(r"\ncrash \(VPE .*\): out of memory.*\n", err)


def test_mappings_in_a_native_program(run: Run, build_dir: Path) -> None:
    run_guest_tests(run, build_dir, "mappings")
