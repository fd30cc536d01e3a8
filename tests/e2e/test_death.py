# SPDX-License-Identifier: GPL-2.0-or-later
"""Clients and servers that die, at any moment."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest

from support.commands import BACKTRACE, Argument, Result, Run, Skerry
from support.sweeps import long
from support.terminal import CTRL_C, OpenTerminal

CLIENT_CASES = [
    *(f"a_client_of_{name}_dies" for name in ["files", "pipes", "the_terminal"]),
    *(f"a_client_of_{name}_dies" for name in ["the_pager", "processes"]),
    "a_client_that_starts_a_chain_dies",
    "a_client_that_offloads_dies",
    "a_stage_of_a_chain_dies",
]
SERVER_CASES = [
    f"the_server_of_{name}_dies"
    for name in ["pipes", "the_terminal", "memory", "processes"]
]
SERVICES = {
    "terminal": "terminal",
    "pager": "pager",
    "pipe": "pipes",
    "process": "processes",
    "fs": "files",
}

NO_FILES = (
    "init: no file can be used any more; a disk file keeps what was saved before\n"
)
NOT_SAVED = "init: the files were not saved: the server is gone\n"

Sweep = Callable[..., Result]


def gone(server: str) -> str:
    return (
        rf'init: the service "{SERVICES[server]}" is gone: '
        rf"{server} \(VPE \d+, PE \d+\): killed by signal 9\r?\n"
    )


def restarted(server: str) -> str:
    return gone(server) + rf"init: {server} is restarted as VPE \d+\r?\n"


# Sweeps of tests/guest/death/


@pytest.fixture
def sweep(skerry: Skerry, tmp_path: Path, build_dir: Path) -> Sweep:
    def boot(cases: list[str], seed: int, stride: int, *options: Argument) -> Result:
        programs = build_dir / "tests/guest/death"
        (tmp_path / "sample").write_text(f"{1 + seed % stride} {stride}")
        (tmp_path / "death.toml").write_text(f"""extends = "default"
            program.shell = {{ file = "{programs}/death", arguments = {cases} }}
        """)
        result = skerry(
            *("run", "--manifest", "death.toml", "--seed", str(seed), *options),
            *("--add", f"{programs}/victim:/tmp/victim", "--add", "sample:/tmp/sample"),
            stdin=bytes(1 << 20),
        )
        print(result.out)
        assert re.findall(r"\bok (\w+)\n", result.out) == cases
        return result

    return boot


def samples(cases: list[str]) -> list[object]:
    """A stride of 1 takes every step. The seed chooses which ones another takes."""
    return [
        pytest.param(cases, 1, 13, marks=pytest.mark.thorough, id="some"),
        *(
            long([case], seed, 1, id=f"{case}-{seed}")
            for case in cases
            for seed in (1, 2)
        ),
    ]


@pytest.mark.also_on_cores(1)
@pytest.mark.parametrize(("cases", "seed", "stride"), samples(CLIENT_CASES))
def test_a_dead_client_leaves_nothing(
    sweep: Sweep, cases: list[str], seed: int, stride: int
) -> None:
    sweep(cases, seed, stride).check()


@pytest.mark.also_on_cores(1)
@pytest.mark.parametrize(("cases", "seed", "stride"), samples(SERVER_CASES))
def test_a_dead_server_is_replaced(
    sweep: Sweep, cases: list[str], seed: int, stride: int
) -> None:
    result = sweep(cases, seed, stride)
    reports = BACKTRACE.sub("", result.err)
    reports = re.sub(r"skerry: no more backtraces .*\n", "", reports)
    assert result.status == 0
    assert re.fullmatch(f"(?:{'|'.join(map(restarted, SERVICES))})+", reports)


@pytest.mark.thorough
@pytest.mark.own_cores(reason="needs a scratchpad core")
def test_a_dead_file_server_leaves_nobody_waiting(sweep: Sweep) -> None:
    result = sweep(["the_server_of_files_dies"], 1, 1, "--set=pe.small.memory=16MiB")
    assert result.status == 125
    assert re.fullmatch(gone("fs") + NO_FILES + NOT_SAVED, result.err)


# The shell


def test_new_commands_use_the_restarted_servers(run: Run) -> None:
    servers = ["terminal", "pager", "pipe", "process"]
    result = run(
        "".join(f"kill --server {name}; echo {name} | cat; " for name in servers)
    )
    assert (result.status, result.out.split()) == (0, servers)
    assert re.fullmatch("".join(map(restarted, servers)), result.err)


@pytest.mark.thorough
@pytest.mark.also_on_cores(1)
@pytest.mark.parametrize(
    ("server", "status", "message"),
    [
        ("pipe", 1, "cat: read error: Input/output error\n"),
        ("process", 137, "shell: all commands have ended with the process server\n"),
    ],
)
def test_a_blocked_command_ends(
    run: Run, server: str, status: int, message: str
) -> None:
    result = run(
        "mkfifo in out; sh -c 'exec 3<> in; echo > out; exec cat in' & cat out;"
        f"sleep 0.1; kill --server {server}; wait $!; echo $?",
        "--seed=1",
    )
    assert (result.status, result.out) == (0, f"\n{status}\n")
    assert re.sub(r"init: .*\n", "", result.err) == message


@pytest.mark.thorough
@pytest.mark.also_on_cores(1)
def test_a_command_ends_with_its_memory(run: Run) -> None:
    result = run("yes > /dev/null & sleep 0.01; kill --server pager; wait $!; echo $?")
    assert result.out == "135\n"
    assert re.search(r"yes \(VPE .*\(the pager does not answer\)\n", result.err)


@pytest.mark.long
@pytest.mark.parametrize("server", ["terminal", "pager", "pipe", "process"])
def test_the_shell_outlives_a_death_among_its_commands(run: Run, server: str) -> None:
    work = "seq 99 | /accel/rot13 | sort | wc -l;" * 4
    for seed in range(1, 7):
        result = run(
            f"usleep {seed * 1700} && kill --server {server} & {work}"
            "wait; echo done | cat",
            f"--seed={seed}",
        )
        assert (result.status, result.out.split()[-1]) == (0, "done"), seed
        assert f"init: {server} is restarted" in result.err, seed
        assert "capability" not in result.err, seed


@pytest.mark.thorough
def test_the_prompt_outlives_the_terminal(terminal: OpenTerminal) -> None:
    shell = terminal("run")
    shell.expect()

    # At the prompt, and then under a command that waits for input
    for line in ["", "cat"]:
        shell.send(f"sleep 0.5 && kill --server terminal & {line}\r")
        shell.expect("terminal is restarted")
        shell.expect()
        shell.send("echo a$?b | tr a-b A-B\r")
        shell.expect(re.compile(rb"A\d+B"))
        shell.expect()

    shell.send("sh -c 'echo $((6 * 7)); sleep 1000'\r")
    shell.expect("42")
    shell.send(CTRL_C)
    shell.expect()
    shell.send("exit 3\r")
    assert shell.wait() == 3
    assert shell.modes() == shell.initial_modes


@pytest.mark.thorough
def test_only_a_holder_of_the_grant_can_kill_a_server(run: Run) -> None:
    result = run(
        "shell -c 'kill --server pipe'; kill --server shell nothing;"
        "with init:servers shell -c 'kill --server pipe'"
    )
    unknown = "the manifest has no such server; ps shows the names\n"
    assert result.status == 0
    assert re.fullmatch(
        "shell: kill: pipe: this shell has no right to kill servers\n"
        f"shell: kill: shell: {unknown}shell: kill: nothing: {unknown}"
        + restarted("pipe"),
        result.err,
    )


@pytest.mark.thorough
def test_a_server_that_keeps_ending_is_given_up(run: Run, tmp_path: Path) -> None:
    (tmp_path / "m.toml").write_text("""extends = "default"
        [program.broken]
        builtin = "counter-client"
        serves = "counter"
        restart = true
    """)
    result = run("with counter /examples/counter-client 1", "--manifest", "m.toml")
    assert result.status == 1
    assert result.err.count('init: the service "counter" is gone: broken') == 5
    assert result.err.count("init: broken is restarted") == 4
    assert result.err.endswith(
        "init: broken is not restarted: it has ended 5 times in a row within 10 s"
        " of its start\ncounter-client: counter: the server is gone\n"
    )


# Disk files


@pytest.mark.thorough
def test_the_shell_says_that_the_file_server_is_gone(run: Run) -> None:
    line = "echo saved > a; sync; echo lost > a; kill --server fs; cat a; echo $?"
    result = run(line, "--disk", "a.disk")
    assert (result.status, result.out) == (125, "126\n")
    assert re.fullmatch(
        gone("fs") + NO_FILES + "shell: cat: the server is gone\n" + NOT_SAVED,
        result.err,
    )
    assert run("cat a", "--disk", "a.disk").check() == "saved\n"


@pytest.mark.long
@pytest.mark.own_cores(reason="the sleep has to run beside the save")
def test_a_file_server_killed_while_it_saves_loses_nothing(
    run: Run, skerry: Skerry, tmp_path: Path
) -> None:
    stages = set()
    for delay in range(0, 4500, 500):
        run("echo old > a; rm -f big", "--disk", "a.disk").check()
        run(
            "echo new > a; yes | head -c 4000000 > big;"
            f"@spm usleep {delay} & timer=$!; sync & wait $timer; kill --server fs",
            *("--disk", "a.disk", "--seed", "1", "--trace", "trace.txt"),
        )
        trace = (tmp_path / "trace.txt").read_text()
        is_saved = "SAVE_COMMIT" in trace
        stages.add(("SAVE_BEGIN" in trace, is_saved))

        assert {path.name for path in tmp_path.iterdir()} == {"a.disk", "trace.txt"}
        skerry("fs", "check", "a.disk").check()
        found = run("cat a; cat big 2>&- | wc -c", "--disk", "a.disk").check()
        assert found == ("new\n4000000\n" if is_saved else "old\n0\n")
    assert stages >= {(True, False), (True, True)}
