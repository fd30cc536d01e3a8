# SPDX-License-Identifier: GPL-2.0-or-later
"""A program uses something up. The shell goes on, kills it, and all is free again."""

import re
from pathlib import Path

import pytest

from support.commands import Argument, Run
from support.terminal import CTRL_C, OpenTerminal, begin, commands, enter

CTRL_BRACKET = "\x1d"

NO_OBJECTS = "the quota of kernel objects is used up"
NO_MEMORY = "the quota of memory is used up"
NO_VPES = "the quota of VPEs is used up"
NO_SESSION = "the server has no room for another session"
EAGAIN = "Resource temporarily unavailable"

# What the hog takes: the least that it gets on the default board, and its error
HAULS = {
    "memory": (2500, "out of memory"),
    "dram": (256, NO_MEMORY),
    "objects": (25_000, NO_OBJECTS),
    "tables": (25_000, NO_OBJECTS),
    "sessions": (315, NO_SESSION),
    "files": (150_000, "No file descriptors available"),
    "locks": (200_000, "No locks available"),
    "mapped-files": (880, "Out of memory"),
    "mappings": (1_000_000, "out of memory"),
    "pipes": (3500, "Out of memory"),
    "disk": (1000, "No space left on device"),
    "vpes": (256, NO_VPES),
    "jobs": (256, NO_VPES),
    "forks": (210, EAGAIN),
    "vforks": (210, EAGAIN),
}
SLOW = {"tables", "files", "locks", "mappings", "vforks"}

# With the limits MEBIBYTES OBJECTS VPES: the most that it may get, and its error
LIMITED_HAULS = {
    "memory 16 2000 8": (16, "out of memory"),
    "dram 16 2000 8": (16, NO_MEMORY),
    "objects 16 200 8": (200, NO_OBJECTS),
    "tables 2 2000 8": (2 * 256, NO_MEMORY),
    "sessions 16 200 8": (100, NO_OBJECTS),
    "files 16 500 8": (500, "No file descriptors available"),
    "locks 16 500 8": (500, "No locks available"),
    "pipes 16 2000 8": (16 * 1024 // 136, "Out of memory"),
    "vpes 16 2000 4": (3, NO_VPES),
    "jobs 16 2000 4": (3, NO_VPES),
    "forks 16 2000 4": (3, EAGAIN),
    "vforks 16 2000 4": (3, EAGAIN),
}

GRANTS = {
    "sessions": "with files,pipes,terminal,processes,pager ",
    "jobs": "with processes ",
}

# Sessions, and windows on its streams, are opened at their first use and kept.
PREPARE = "mkfifo news; : | cat; echo; echo >&2; ./census save > /dev/null"
CHECK = "./census check > /dev/null"

# It needs every server: processes, a fork, pipes, files and the terminal.
NEWCOMER = "seq 3 | sh -c 'sort -r | head -n 1' | cat"


@pytest.fixture
def with_hog(build_dir: Path) -> list[Argument]:
    names = ["guest/exhaustion/hog", "guest/mixed/census"]
    return [word for name in names for word in ("--add", build_dir / "tests" / name)]


def hog_in_turn(run: Run, hogs: list[str], *options: Argument) -> list[tuple[int, str]]:
    """What each got, and its error. Beside each a command runs; none leaks."""
    script = [PREPARE]
    for hog in hogs:
        start = f"{GRANTS.get(hog.split()[0], '')}./hog {hog} > news &"
        script += [start, "head -n 1 news", NEWCOMER, "kill -KILL %1; wait", CHECK]
    result = run("\n".join(script), *options)
    assert (result.status, result.err) == (0, "\n"), result.out
    hauls = re.findall(r"^[a-z-]+ (\d+): (.*)\n3$", result.out, re.MULTILINE)
    assert len(hauls) == len(hogs), result.out
    return [(int(count), cause) for count, cause in hauls]


def expect_hauls(run: Run, names: list[str], *options: Argument) -> None:
    for name, (count, cause) in zip(
        names, hog_in_turn(run, names, *options), strict=True
    ):
        assert count >= HAULS[name][0], name
        assert cause == HAULS[name][1], name


@pytest.mark.thorough
@pytest.mark.also_on_cores(1)
def test_the_shell_goes_on_beside_each_hog(run: Run, with_hog: list[Argument]) -> None:
    expect_hauls(run, [name for name in HAULS if name not in SLOW], *with_hog)


@pytest.mark.long
def test_the_shell_goes_on_beside_a_slow_hog(
    run: Run, with_hog: list[Argument]
) -> None:
    expect_hauls(run, sorted(SLOW), *with_hog)


@pytest.mark.thorough
def test_the_shell_goes_on_when_a_small_server_runs_out_of_its_own_memory(
    run: Run, with_hog: list[Argument]
) -> None:
    least = {"memory": 700, "mappings": 10_000, "files": 1900, "locks": 14_000}
    hauls = hog_in_turn(run, list(least), *with_hog, "--set=pe.core.memory=8MiB")
    for name, (count, cause) in zip(least, hauls, strict=True):
        assert (count >= least[name], cause) == (True, HAULS[name][1]), name


@pytest.mark.thorough
@pytest.mark.own_cores(reason="it counts the places of a group")
@pytest.mark.parametrize(("swap", "places"), [(0, 40), (640, 80)])
def test_one_job_can_fill_the_cores_and_the_swap_that_a_board_asks_for(
    run: Run, with_hog: list[Argument], swap: int, places: int
) -> None:
    board = ["pe.core.count=40", "pe.core.memory=8MiB", "pe.large.count=0"]
    settings = [f"--set={key}" for key in [*board, f"kernel.swap={swap}MiB"]]
    line = "mkfifo news; ./hog vpes > news & head -n 1 news"
    _, count, cause = (
        run(line, "--board=spm", *settings, *with_hog).check().split(" ", 2)
    )

    # init, four servers, the shell, the hog and head have one each.
    assert int(count.rstrip(":")) >= places - 8
    assert cause == "no free PE\n"


@pytest.mark.thorough
def test_limits_hold_for_a_process_and_all_that_it_makes(
    run: Run, with_hog: list[Argument]
) -> None:
    hauls = hog_in_turn(run, list(LIMITED_HAULS), *with_hog)
    for hog, (count, cause) in zip(LIMITED_HAULS, hauls, strict=True):
        assert 0 < count <= LIMITED_HAULS[hog][0], hog
        assert cause == LIMITED_HAULS[hog][1], hog


@pytest.mark.thorough
def test_a_key_ends_a_fork_bomb_that_ignores_signals(
    terminal: OpenTerminal, with_hog: list[Argument]
) -> None:
    bomb = (
        'sh -c \'trap "" INT TERM; b() { while :; do (b) & done; }; (b) 2> log &'
        " until [ -s log ]; do :; done; echo full; exec sleep 9999'"
    )
    shell = terminal("run", *with_hog)
    shell.expect()
    enter(shell, PREPARE)
    begin(shell, bomb, "full")
    shell.send(CTRL_BRACKET)
    shell.expect()
    assert enter(shell, f"rm log; {CHECK}; echo $?") == ["0"]


def test_a_key_ends_a_job_that_ctrl_c_cannot(terminal: OpenTerminal) -> None:
    shell = terminal("run")
    shell.expect()
    enter(shell, "sleep 9999 &")
    for modes, presses in [("sane", 1), ("-isig", 2)]:
        job = f"trap '' INT; stty {modes}; sleep 999 & echo wait''ing; wait"
        begin(shell, f'sh -c "{job}"; echo line goes on')
        shell.send(CTRL_C + CTRL_BRACKET * presses)
        report = shell.expect()
        assert "killed" in report
        assert "goes on" not in report

    # At the prompt it is for nobody, not even for the next command.
    shell.send(CTRL_BRACKET * 2)
    assert commands(shell) == ["sleep"]
