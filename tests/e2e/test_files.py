# SPDX-License-Identifier: GPL-2.0-or-later
"""Files, pipes and the terminal server, on the real machine."""

import shutil
import subprocess
import termios
from pathlib import Path

import pytest

from support.commands import TIME_LIMIT, Launcher, Run
from support.guest import run_guest_tests
from support.sweeps import long
from support.terminal import CTRL_D, OpenTerminal, Terminal, enter

SEEDS = ["1", *(long(str(seed)) for seed in range(2, 30))]


def test_files_and_pipes(run: Run, build_dir: Path) -> None:
    run_guest_tests(run, build_dir, "files", services="files,pipes")


@pytest.mark.parametrize("seed", SEEDS)
def test_files_and_pipes_with_a_seed(run: Run, build_dir: Path, seed: str) -> None:
    run_guest_tests(run, build_dir, "files", "--seed", seed, services="files,pipes")


SHORT_SLICES = ("--set", "kernel.slice=10us")
PREEMPTIONS = [
    ("--seed", "1"),
    long(()),
    long(SHORT_SLICES),
    *(
        long(("--seed", str(seed), *slices))
        for seed in range(2, 8)
        for slices in [(), SHORT_SLICES]
    ),
]


@pytest.mark.own_cores(reason="priorities decide only on a shared core")
@pytest.mark.parametrize("options", PREEMPTIONS, ids=" ".join)
def test_a_preempted_client_holds_up_nobody(
    run: Run, build_dir: Path, options: tuple[str, ...]
) -> None:
    program = f"{build_dir / 'tests/guest/inversion'}:inversion"
    words = b"".join(b"%07d\n" % number for number in range(20000))
    result = run("./inversion", "--cores", "1", "--add", program, *options, stdin=words)
    lines = result.check().splitlines()
    assert sum(line.startswith("ok ") for line in lines) == int(lines[0].split()[0]) > 0

    (high,) = (int(line.split()[0]) for line in lines if line.endswith(" records"))
    for letter, count in ("L", 40), ("H", high):
        assert [line for line in lines if line.startswith(letter)] == [
            f"{letter}{number:06} {letter * (number * 7919 % 72)}"
            for number in range(count)
        ]


def test_a_shared_pipe_needs_little_more_memory_than_its_ring(
    run: Run, tmp_path: Path
) -> None:
    (tmp_path / "small.toml").write_text(
        'extends = "default"\n[program.pipe]\nquota = { memory = "144KiB" }\n'
    )
    line = "seq 30000 > a; shell -c 'dd if=a bs=64k status=none; true' | cmp - a"
    assert run(line, "--board", "spm", "--manifest", "small.toml").check() == ""


@pytest.mark.also_on_cores(1)
def test_one_endpoint_serves_files_pipes_and_the_terminal(run: Run) -> None:
    text = b"".join(b"%d\n" % number for number in range(30000))
    result = run(
        "tee a b | tail -n 1; cmp a b", "--set", "pe.core.endpoints=8", stdin=text
    )
    assert result.check() == "29999\n"


def test_input_that_nobody_asks_for_stays_with_the_host(
    launcher: Launcher, tmp_path: Path
) -> None:
    (tmp_path / "input").write_bytes(b"a\r\x03\x04rest")
    with (tmp_path / "input").open("rb", buffering=0) as stream:
        result = subprocess.run(
            launcher("run", "-c", "test -t 0 || test -t 1 || dd bs=4 count=1"),
            stdin=stream,
            capture_output=True,
            timeout=TIME_LIMIT,
            check=True,
        )
        assert (result.stdout, stream.read()) == (b"a\r\x03\x04", b"rest")


def test_a_closed_host_pipe_ends_the_writer(launcher: Launcher) -> None:
    with subprocess.Popen(
        launcher("run", "--timeout", str(TIME_LIMIT), "-c", "yes"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        assert process.stdout.read(200000) == b"y\n" * 100000
        process.stdout.close()
        assert process.wait() == 141


def test_a_save_is_skipped_if_nothing_changed_and_can_fail(
    terminal: OpenTerminal, tmp_path: Path
) -> None:
    disk = tmp_path / "disks/a.disk"
    disk.parent.mkdir()
    console = terminal("run", "--disk", disk)
    console.expect()
    enter(console, "echo text > a; sync")
    saved = disk.stat()
    enter(console, "cat a; echo text > /tmp/a; sync")
    assert (disk.stat().st_ino, disk.stat().st_mtime_ns) == (
        saved.st_ino,
        saved.st_mtime_ns,
    )

    shutil.rmtree(disk.parent)
    assert "status 1" in enter(console, "echo more >> a; sync a; echo status $?")

    # The change is still due when saving works again.
    disk.parent.mkdir()
    console.send("exit\r")
    assert console.wait() == 0
    assert b"text\nmore\n" in disk.read_bytes()


def start(console: Terminal, command: str) -> None:
    """Start a command, and wait until the shell has given it the terminal."""
    console.send(f"echo go''ing; {command}\r")
    console.expect("going\r\n")


def check_line_mode(console: Terminal) -> None:
    start(console, """awk '{ print "<" $0 ">"; fflush() }' """)
    console.send("no\x15caf\xe9\x7fe two words\x17\x17x\r")
    echo = console.expect("<cafe x>\r\n")
    assert echo.startswith("no\b \b\b \bcaf\xe9\b \be two")
    assert echo.endswith("x\r\n")
    console.send(CTRL_D)
    console.expect()


def check_raw_mode(console: Terminal) -> None:
    console.send("stty raw -echo; echo go''ing; head -c 4 | xxd -p; stty sane\r")
    console.expect("going")
    console.send("\x03\x04\x7f\r")
    assert console.expect("03047f0d").strip() == ""
    console.expect()


def check_type_ahead(console: Terminal) -> None:
    console.send("dd bs=99 count=1 of=got 2>/dev/null\rfor dd\rtr a-z A-Z < got\r")
    console.expect("FOR DD\r\n")
    console.expect()


def check_control_c(console: Terminal) -> None:
    start(console, "cat")
    console.send("dropped\x03")
    console.expect("dropped^C")
    console.expect()
    assert enter(console, "echo $?") == ["130"]

    # It comes before the shell has even left raw mode.
    console.send("cat\r\x03")
    console.expect("\r\n")
    console.expect()
    assert enter(console, "echo $?; true; echo $?") == ["130", "0"]


def check_size_and_device(console: Terminal) -> None:
    termios.tcsetwinsize(console.slave, (31, 97))
    line = "stty size; sh -c 'echo shown > /dev/tty' < /dev/null > /dev/null 2>&1"
    assert enter(console, line) == ["31 97", "shown"]


@pytest.mark.parametrize("options", [(), long(("--seed", "1"))])
@pytest.mark.also_on_cores(1)
def test_the_terminal(terminal: OpenTerminal, options: tuple[str, ...]) -> None:
    console = terminal("run", *options)
    console.expect()
    check_line_mode(console)
    check_raw_mode(console)
    check_type_ahead(console)
    check_control_c(console)
    check_size_and_device(console)
    console.send(CTRL_D)
    assert console.wait() == 0
