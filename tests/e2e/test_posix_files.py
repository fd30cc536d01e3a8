# SPDX-License-Identifier: GPL-2.0-or-later
"""Waiting, copying, locking and the terminal, in Linux programs."""

import shutil
import subprocess
import termios
import time
from pathlib import Path

import pytest

from support.commands import TIME_LIMIT, Launcher, Run, execute
from support.sweeps import long
from support.terminal import CTRL_C, OpenTerminal, Terminal

GROUPS = ["polling", "streams", "copies", "locks"]
PASSED = "".join(f"{group} ok\n" for group in GROUPS)


@pytest.fixture
def probe(build_dir: Path) -> Path:
    return build_dir / "tests/posix/probe-glibc"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("probe-glibc", []),
        long("probe-musl", ["--cores", "1"]),
        long("probe-musl", ["--seed", "7"]),
    ],
)
def test_files_behave_as_on_linux(
    run: Run, build_dir: Path, tmp_path: Path, name: str, options: list[str]
) -> None:
    probe = shutil.copy(build_dir / "tests/posix" / name, tmp_path / "probe")
    assert execute([probe, *GROUPS], tmp_path).check() == PASSED
    line = f"./probe {' '.join(GROUPS)}"
    assert run(line, "--add", probe, *options).check() == PASSED


def type_for_the_probe(session: Terminal) -> None:
    session.expect("one\r\n")
    session.send("a")
    session.expect("three, slowly\r\n")
    for key in "bcd":
        session.send(key)
        time.sleep(0.01)
    session.expect("two\r\n")
    session.send("ef")
    session.expect("one\r\n")
    session.send("a")
    session.expect("resize\r\n")
    termios.tcsetwinsize(session.slave, (30, 100))
    session.send("a")
    assert session.expect("terminal ok\r\n") == "bare\n"
    assert session.wait() == 0


def test_the_terminal_obeys_its_modes_as_on_linux(
    terminal: OpenTerminal, probe: Path, tmp_path: Path
) -> None:
    on_host = Terminal([probe, "terminal"], tmp_path)
    try:
        type_for_the_probe(on_host)
    finally:
        on_host.close()
    type_for_the_probe(terminal("run", "--add", probe, "-c", "./probe-glibc terminal"))


@pytest.mark.long
def test_a_handler_interrupts_a_write_that_the_host_does_not_take(
    launcher: Launcher, probe: Path, tmp_path: Path
) -> None:
    expected = (bytes(range(251)) * 4200)[: 1 << 20] + b"undrained ok\n"
    guest = launcher("run", "--add", probe, "-c", "./probe-glibc undrained")
    for command in [probe, "undrained"], guest:
        with subprocess.Popen(
            ["timeout", str(TIME_LIMIT), *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
        ) as process:
            assert process.stdout
            assert process.stderr
            assert process.stderr.readline() == b"interrupted\n"
            assert process.stdout.read() == expected
            assert process.wait() == 0


@pytest.mark.long
def test_the_shell_redirects_to_a_named_pipe(terminal: OpenTerminal) -> None:
    session = terminal("run")
    session.expect()
    session.send("mkfifo p; echo ready; echo dropped > p; echo goes on\r")
    session.expect("\nready\r\n")
    session.send(CTRL_C)
    assert "goes on" not in session.expect()
    session.send("echo $? > p & tr 0 x < p\r")
    session.expect("13x\r\n")
