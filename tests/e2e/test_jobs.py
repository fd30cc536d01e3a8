# SPDX-License-Identifier: GPL-2.0-or-later
"""Processes among others: waiting, who may signal whom, Ctrl-C, and fork bombs."""

import re
from pathlib import Path

import pytest

from support.commands import Run, execute
from support.terminal import CTRL_C, OpenTerminal, Terminal, begin, commands, enter

SH_PROMPT = re.compile(rb"[\r\n]sh> ")
SH_BOMB = (
    "sh -c 'b() { while :; do (b) & done; }; (b) 2> log &"
    " until [ -s log ]; do :; done; echo full; exec sleep 9999'"
)


@pytest.fixture
def jobs(build_dir: Path) -> Path:
    return build_dir / "tests/posix/jobs"


@pytest.fixture
def shell(terminal: OpenTerminal, jobs: Path) -> Terminal:
    session = terminal("run", "--add", jobs)
    session.expect()
    return session


def test_waiting_and_groups_behave_as_on_linux(
    run: Run, jobs: Path, tmp_path: Path
) -> None:
    assert execute([jobs, "family"], tmp_path).check() == "family ok\n"
    guest = run("./jobs family", "--add", jobs)
    assert (guest.status, guest.out) == (0, "family ok\n"), guest.err


def test_no_program_can_signal_the_system_another_job_or_another_stage(
    run: Run, jobs: Path
) -> None:
    line = (
        'sleep 999 & ps | awk \'$1 + 0 && $5 != "ps" && $5 != "awk" { print $1 }\''
        " > ids; wc -l < ids\n"
        "sh -c 'echo $$; cat ids; exec > /dev/null; until [ -s log ]; do sleep 0.01;"
        " done; echo survived >&2' | ./jobs strangers > log 2>&1; cat log; jobs"
    )
    result = run(line, "--add", jobs)
    count, verdict, job = result.out.splitlines()
    assert int(count) >= 8  # init, five servers, the shell and the sleep
    assert (verdict, result.err) == ("strangers ok", "survived\n")
    assert job.endswith("Running  sleep 999")


@pytest.mark.long
@pytest.mark.own_cores(reason="leaves only scratchpad cores free")
def test_a_command_can_fork_when_every_paged_core_is_taken(run: Run) -> None:
    line = "sh -c 'echo forked | cat'"
    assert run(line, "--set", "pe.core.count=2").check() == "forked\n"


def test_a_program_that_catches_a_signal_goes_on(shell: Terminal) -> None:
    begin(shell, "./jobs catch; echo line goes on")
    for _ in range(2):
        shell.send(CTRL_C)
        shell.expect("caught\r\n")
    shell.send("\r")
    assert "catch ok\r\nline goes on\r\n" in shell.expect()

    begin(shell, "./jobs terminal")
    shell.send(CTRL_C)
    assert "terminal ok\r\n" in shell.expect()

    begin(shell, "./jobs linger &")
    shell.send("kill %1; kill $!; jobs; kill -KILL %1; wait $!; echo status $?\r")
    assert "Running  ./jobs linger" in shell.expect("status 137")


def test_busybox_sh_controls_its_own_jobs(shell: Terminal) -> None:
    def in_sh(line: str) -> str:
        shell.send(line + "\r")
        return shell.expect(SH_PROMPT)

    assert "job control" not in in_sh("PS1='sh''> ' sh; echo line goes on")
    in_sh("sleep 999 &")
    begin(shell, "sh -c 'echo wait\"\"ing; exec sleep 998' | cat")
    shell.send(CTRL_C)
    shell.expect(SH_PROMPT)
    assert "status 130" in in_sh("echo status $?")
    assert re.search(r"Running +sleep 999", in_sh("jobs"))
    assert "status 143" in in_sh("kill %1; wait %1; echo status $?")
    shell.send("exit\r")
    assert shell.expect("line goes on\r\n").endswith("exit\r\n")
    shell.expect()
    assert commands(shell) == []


def end_a_bomb(shell: Terminal, bomb: str) -> None:
    enter(shell, "sleep 9999 &")
    begin(shell, f"{bomb}; echo line goes on", "full")
    shell.send(CTRL_C)
    assert "goes on" not in shell.expect()
    assert enter(shell, "echo $?") == ["130"]
    assert commands(shell) == ["sleep"]


@pytest.mark.own_cores(reason="is about one core")
def test_a_fork_bomb_stops_at_a_small_quota(terminal: OpenTerminal, jobs: Path) -> None:
    shell = terminal("run", "--add", jobs, "--cores", "1", "--set", "kernel.vpes=48")
    shell.expect()
    end_a_bomb(shell, "./jobs stubborn-bomb")


@pytest.mark.long
@pytest.mark.parametrize(
    "bomb",
    ["./jobs stubborn-bomb", "./jobs bomb", pytest.param(SH_BOMB, id="sh")],
)
def test_ctrl_c_leaves_nothing_of_a_fork_bomb(shell: Terminal, bomb: str) -> None:
    end_a_bomb(shell, bomb)


@pytest.mark.long
@pytest.mark.parametrize("other_jobs", [0, 2])
def test_other_jobs_go_on_beside_fork_bombs(
    run: Run, jobs: Path, other_jobs: int
) -> None:
    bomb = "@priority=1 ./jobs bomb > news & head -n 1 news\n"
    line = (
        f"{'sleep 9999 & ' * other_jobs} mkfifo news; {bomb} {bomb}"
        "sh -c 'seq 3 | sort -r | head -n 1'\n"
        "kill -KILL -1; sh -c 'while /bin/ps | grep -q jobs; do :; done'; echo gone"
    )
    assert run(line, "--add", jobs).check() == "full\nfull\n3\ngone\n"


@pytest.mark.long
def test_records_that_nobody_takes_have_a_limit(run: Run, jobs: Path) -> None:
    assert run("./jobs records", "--add", jobs).check() == "records ok\n"
