# SPDX-License-Identifier: GPL-2.0-or-later
"""`run --seeds`, and the kernel's check of its invariants inside the machine."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import SKERRY, TIME_LIMIT, execute
from support.gdb_batch import batch_of
from support.processes import children_of
from support.terminal import CTRL_C, QUIT_KEY

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.own_cores(reason="the launcher does the same on any board"),
]

# A seeded machine's clock starts at this time plus the seed, in seconds.
EPOCH = 1_700_000_000


def replay_of(result):
    return result.stderr.partition(b"; to replay it:\n")[2]


def test_each_seed_gets_the_same_input_and_files_and_shows_in_order(run):
    data = os.urandom(150_000)
    line = "date +%s; cat; ls /home; echo > left; echo e >&2"
    result = run(line, "--seeds=0..2", stdin=data)
    assert result.stdout == b"".join(b"%d\n" % (EPOCH + n) + data for n in range(3))
    assert (result.status, result.err) == (0, "e\n" * 3 + "skerry: seeds 0..2 passed\n")


def test_the_lowest_failure_ends_the_sweep_and_its_command_replays_it(run, tmp_path):
    # Seed 3 fails sooner than seed 2, which has more to do first.
    (tmp_path / "it's é").write_text(
        f"seed=$(($(date +%s) - {EPOCH})); echo $seed $RANDOM; cat\n"
        "[ $seed = 2 ] && seq 20000 | md5sum\n"
        "[ $seed -lt 2 ] || exit $((40 + seed))\n"
    )
    line = '# $HOME `x`\nsh "it\'s é"'
    seeds = f"1..{2**63 - 1}"
    result = run(line, "--add", "it's é", "--seeds", seeds, "--cores=2", stdin=b"in\n")
    assert result.status == 42
    assert result.err.startswith("skerry: seed 2 failed with status 42; to replay")

    again = execute(["sh", "-c", replay_of(result)], tmp_path)
    Path(result.err.rpartition(" < ")[2].strip("'\n")).unlink()
    assert (again.status, again.err) == (42, "")
    assert again.out.startswith("2 ")
    assert "\nin\n" in again.out
    assert result.out.endswith("\nin\n" + again.out)


def test_a_timeout_is_a_failure_and_unread_input_need_not_end():
    command = [SKERRY, "run", "--seeds=5..6", "--timeout=0.3", "-c", "yes > /dev/null"]
    reader, writer = os.pipe()
    result = subprocess.run(
        command, stdin=reader, capture_output=True, timeout=TIME_LIMIT
    )
    os.close(reader)
    os.close(writer)
    assert result.returncode == 124
    assert result.stderr.count(b"timed out after 0.3 s") == 1
    assert b" run --seed 5 --timeout=0.3 -c " in replay_of(result)
    assert result.stderr.endswith(b" < /dev/null\n")


def test_keys_ask_who_waits_and_end_the_sweep(terminal):
    sweep = terminal("run", "--seeds=7..9", "-c", "cat; echo up; yes > /dev/null")
    sweep.expect("skerry: seed 7 of 9")
    sweep.expect("up\r\n")
    runs = children_of(sweep.process.pid)
    sweep.send(QUIT_KEY)
    sweep.expect("who waits for whom")
    sweep.send(CTRL_C)
    assert sweep.wait() == 128 + signal.SIGINT
    sweep.expect("skerry: seed 7 was interrupted; to replay it:")
    assert runs
    assert not any(Path(f"/proc/{run}").exists() for run in runs)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run --seeds=1..2", "--seeds needs a line"),
        ("run -c : --seeds=7", '"7" is not a range like 1..100'),
        ("run -c : --seeds=2..1", '"2..1" ends before it begins'),
        ("run -c : --seeds=1...2", '".2" is not a whole number'),
        (f"run -c : --seeds=0..{2**63}", "is not a whole number"),
        ("run -c : --seeds=1..2 --seed=0", "does not go with --seed:"),
        ("run -c : --seeds=1..2 --parallel", "does not go with --parallel:"),
        ("run -c : --seeds=1..2 --disk=d", "does not go with --disk:"),
        ("run -c : --seeds=1..2 --get=f", "does not go with --get:"),
        ("run -c : --seeds=1..2 --stats=s", "does not go with --stats:"),
        ("debug -c : --seeds 1..2", "--seeds is for `run`"),
    ],
)
def test_a_mistake_is_named(skerry, tmp_path, words, cause):
    result = skerry(*words.split())
    assert (result.status, result.out) == (125, "")
    assert cause in result.err
    assert not list(tmp_path.iterdir())


def test_the_kernel_panics_with_the_invariant_that_is_broken(skerry):
    damage = ["tbreak sys_create_vpe", "continue", "set var session_pool.in_use += 1"]
    commands = batch_of(*damage, "continue", "continue")
    result = skerry("debug", "--set=kernel.check=1", "-c", ":", *commands)
    assert "this invariant is broken: every object has one root" in result.err
