# SPDX-License-Identifier: GPL-2.0-or-later
"""A crash prints a backtrace, without GDB."""

import gzip
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.commands import BACKTRACE, PROGRAM_SOURCES, SKERRY, Run, Skerry, execute
from support.gdb_batch import batch_of
from support.terminal import OpenTerminal

SOURCE = PROGRAM_SOURCES / "crasher.c"
MARKS = {
    number: found[1]
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"/\* ([A-Z]+) \*/", line))
}

# The frames in crasher.c, for each way to crash
WAYS = {
    "write": "store:STORE write_null:WRITE main:MAIN",
    "call": "call_null:CALL main:MAIN",
    "assert": "fail_assertion:ASSERT main:MAIN",
    "print": "print_bad_string:PRINT main:MAIN",
    "sort": "compare:COMPARE sort:SORT main:MAIN",
}


def compile_crasher(directory: Path, *command: str | Path) -> Path:
    subprocess.run([*command, "-o", directory / "crasher", SOURCE], check=True)
    return directory / "crasher"


@pytest.fixture(scope="module")
def crasher(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """As `skerry cc` makes it without any option."""
    return compile_crasher(tmp_path_factory.mktemp("crasher"), SKERRY, "cc")


def backtraces(text: str) -> list[str]:
    return [frames for _, frames in BACKTRACE.findall(text)]


def functions(frames: str) -> list[str]:
    return re.findall(r"^  0x\w+ in (\S+)", frames, re.M)


def own_frames(frames: str) -> str:
    found = re.findall(r"in (\w+) at .*crasher\.c:(\d+)", frames)
    return " ".join(f"{name}:{MARKS.get(int(line), line)}" for name, line in found)


def check_each_way(run: Run, program: Path, place: str = "") -> list[str]:
    ways = [*WAYS, "overflow", "smash"]
    line = "".join(f"{place} ./crasher {way}; echo $?\n" for way in ways)
    result = run(line, "--add", program)
    assert result.out.split() == ["134" if way == "assert" else "139" for way in ways]
    *plain, overflow, smash = found = backtraces(result.err)
    assert [own_frames(each) for each in plain] == list(WAYS.values())
    assert all(functions(each)[-1] == "main" for each in found)
    assert "guess" not in "".join([*plain, overflow])
    assert plain[1].startswith("  0x0 in ??\n")

    assert "ping:PING pong:PONG" in own_frames(overflow)
    assert re.search(r"\.\.\. and so on, through more than \d{4} KiB", overflow)
    assert len(overflow.splitlines()) < 8
    assert smash.startswith("  0x4141414141414141 in ??\n")
    assert smash.endswith(" (a guess)\n")
    return found


def test_a_backtrace_leads_from_any_crash_to_main(run: Run, crasher: Path) -> None:
    write, _, abort, bad_string, *_ = check_each_way(run, crasher)
    assert write.splitlines()[0].endswith(" (inlined)")
    # These are musl's, which has no call frame information.
    assert functions(abort)[-5:-2] == ["raise", "abort", "__assert_fail"]
    assert functions(bad_string)[-5:-2] == ["printf_core", "vfprintf", "printf"]


@pytest.mark.long
@pytest.mark.needs_groups(reason="it uses @spm")
@pytest.mark.parametrize(
    ("command", "place"),
    [
        ([SKERRY, "cc", "-O2"], ""),
        ([SKERRY, "cc", "-O2"], "@spm"),
        ([SKERRY, "cc", "-Os", "-fno-asynchronous-unwind-tables"], ""),
        (["gcc", "-g", "-O2", "-static"], ""),
        (["gcc", "-g", "-static-pie"], ""),
        (["gcc", "-g", "-static-pie"], "@spm"),
        (["musl-gcc", "-g", "-static"], ""),
    ],
)
def test_any_static_program_has_one(
    run: Run, tmp_path: Path, command: list[str], place: str
) -> None:
    check_each_way(run, compile_crasher(tmp_path, *command), place)


@pytest.mark.long
def test_a_stripped_program_has_addresses(
    run: Run, crasher: Path, tmp_path: Path
) -> None:
    subprocess.run(["strip", "-o", tmp_path / "bare", crasher], check=True)
    line = "./crasher write; ./bare write; ./crasher assert; ./bare assert"
    found = backtraces(run(line, "--add", crasher, "--add", "bare").err)
    for named, bare in (found[:2], found[2:]):
        assert set(functions(bare)) == {"??"}
        assert set(re.findall(r"0x\w+", named)) <= set(re.findall(r"0x\w+", bare))


def test_a_program_on_a_disk_has_its_symbols(run: Run, crasher: Path) -> None:
    disk = ("--disk", "a.disk")
    run("", *disk, "--add", f'{crasher}:a b/"é\t').check()
    result = run("cp a*/* copy; ./copy write", *disk)
    assert result.status == 139
    assert list(map(own_frames, backtraces(result.err))) == [WAYS["write"]]


@pytest.mark.long
def test_a_program_that_has_grown_is_known_by_its_build_id(
    run: Run, crasher: Path
) -> None:
    result = run("echo >> crasher; ./crasher write", "--add", crasher)
    assert list(map(own_frames, backtraces(result.err))) == [WAYS["write"]]


@pytest.mark.long
def test_a_program_that_the_host_lacks_has_its_address(
    run: Run, crasher: Path, tmp_path: Path
) -> None:
    (tmp_path / "packed").write_bytes(gzip.compress(crasher.read_bytes(), 1))
    line = "zcat < packed > crasher; chmod +x crasher; ./crasher write"
    result = run(line, "--add", "packed")
    address = re.findall(r" at (0x\w+) \(null", result.err)[0]
    assert backtraces(result.err) == [
        f"  {address} in ??\n  (the host does not have its file)\n"
    ]


@pytest.mark.long
def test_a_damaged_file_does_not_hold_the_machine(
    run: Run, crasher: Path, tmp_path: Path
) -> None:
    shutil.copy(crasher, tmp_path / "damaged")
    content = bytearray(crasher.read_bytes())
    # The version of each CIE
    (tmp_path / "damaged").write_bytes(content.replace(b"\1zR\0", b"\7zQ\0"))
    result = run("./damaged write; echo $?", "--add", "damaged")
    assert result.out == "139\n"
    assert result.err.startswith("skerry: there is no backtrace: ")


@pytest.mark.long
def test_hundreds_of_crashes_get_ten(run: Run, crasher: Path) -> None:
    result = run("./crasher write & " * 200 + "wait", "--add", crasher)
    assert result.err.count("write to unmapped address") == 200
    assert result.err.count("skerry: backtrace of crasher") == 10
    assert result.err.count("skerry: no more backtraces after these 10\n") == 1


@pytest.mark.long
def test_a_script_s_commands_have_one(run: Run, crasher: Path, tmp_path: Path) -> None:
    (tmp_path / "script").write_text("#!/bin/shell\n./crasher write | cat\n")
    (tmp_path / "script").chmod(0o755)
    line = "./script; true && ./crasher call & wait"
    result = run(line, "--add", crasher, "--add", "script")
    assert list(map(own_frames, backtraces(result.err))) == [
        WAYS["write"],
        WAYS["call"],
    ]


@pytest.mark.long
def test_a_seeded_run_does_not_notice(
    skerry: Skerry, crasher: Path, tmp_path: Path
) -> None:
    line = "time ./crasher write; time ./crasher assert; ps"
    options = ("run", "--seed", "7", "--add", crasher, "-c", line)
    watched = skerry(*options)
    plain = execute(shlex.split(skerry(*options, "--print-command").out), tmp_path)
    assert len(backtraces(watched.err)) == 2
    assert (watched.out, BACKTRACE.sub("", watched.err)) == (plain.out, plain.err)


@pytest.mark.long
def test_lines_start_at_the_left_of_a_terminal(
    terminal: OpenTerminal, crasher: Path
) -> None:
    session = terminal("run", "--add", crasher)
    session.expect()
    session.send("./crasher write\r")
    session.expect("skerry: backtrace of crasher")
    shown = session.expect("(null pointer)")
    assert own_frames(shown) == WAYS["write"]
    assert shown.count("\n") == shown.count("\r\n") == 4


@pytest.mark.long
def test_a_panic_has_the_kernel_s_backtrace(skerry: Skerry) -> None:
    script = ["break sys_create_vpe", "continue", "delete", "set $pc = 0", "detach"]
    result = skerry("debug", "-c", "true", *batch_of(*script))
    ((who, frames),) = BACKTRACE.findall(result.err)
    assert who == "the kernel"
    assert re.match(r"  0x\w+ in kernel_exception at .*kernel/x86/core\.c:\d+", frames)
    assert "  0x0 in ??\n" in frames
    assert "kernel_main" in functions(frames)
    assert "skerry: kernel panic: " in result.err


@pytest.mark.long
def test_a_fault_in_the_helper_leads_back_to_the_program(
    skerry: Skerry, crasher: Path
) -> None:
    script = ["break write_null", "continue", "delete"]
    script += [
        'eval "break vma_ask_pager thread %d.%d", $_inferior, $_thread',
        "continue",
    ]
    script += ["delete", "set $pc = 0", "detach"]
    line = ("--add", crasher, "-c", "./crasher write")
    result = skerry("debug", *line, *batch_of(*script))
    (frames,) = backtraces(result.err)
    assert "helper_trap" in functions(frames)
    assert own_frames(frames) == WAYS["write"]
