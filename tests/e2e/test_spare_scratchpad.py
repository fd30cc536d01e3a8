# SPDX-License-Identifier: GPL-2.0-or-later
"""The pipe server with its rings in the scratchpad of a spare PE."""

import hashlib
import random
import re

import pytest

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.own_cores(reason="it needs a scratchpad core"),
]

DATA = random.Random(0).randbytes(300_000)
DIGEST = f"{hashlib.md5(DATA).hexdigest()}  -\n"


@pytest.fixture
def with_spare(run, tmp_path):
    def command(line, *options, argument="spm"):
        (tmp_path / "data").write_bytes(DATA)
        (tmp_path / "m.toml").write_text(
            'extends = "default"\n[program.pipe]\n'
            f'arguments = ["{argument}"]\nuses = ["terminal"]\n'
        )
        return run(line, "--manifest=m.toml", "--add=data", *options)

    return command


def written_by_cat(trace, target):
    sizes = re.findall(rf"cat\(\d+\) -> {target}\S*: write bytes=(\d+)", trace)
    return sum(map(int, sizes))


def test_pipes_beyond_its_room_get_dram_and_a_ring_is_cleared_for_the_next(
    with_spare, tmp_path
):
    # 5 MiB hold 7 rings, and each line has 9 pipes.
    line = f"cat data{' | cat' * 8} | md5sum"
    result = with_spare(
        f"{line}; {line}",
        *("--set=pe.small.memory=5MiB", "--trace=trace", "--trace-kind=transfer"),
    )
    assert result.check() == 2 * DIGEST

    trace = (tmp_path / "trace").read_text()
    assert round(written_by_cat(trace, "pipe-rings") / len(DATA)) == 2 * 7
    assert round(written_by_cat(trace, "dram") / len(DATA)) == 2 * 2
    assert len(re.findall(r"pipe\(\d+\) -> pipe-rings\S*: clear", trace)) == 2 * 7


@pytest.mark.parametrize("seed", [0, 1])
def test_pipes_go_on_while_other_programs_use_that_core(with_spare, seed):
    board = ["--set=pe.small.count=1", "--set=pe.large.count=0"]
    result = with_spare("cat data | @spm cat | md5sum", *board, f"--seed={seed}")
    assert result.check() == DIGEST


def test_a_restarted_server_takes_a_core_again(with_spare):
    result = with_spare(
        "kill --server pipe; cat data | md5sum; ps | grep -c pipe-rings"
    )
    assert result.out == f"{DIGEST}1\n"


def test_it_says_why_it_cannot_start(with_spare):
    line = "echo a | cat"
    assert "its only argument is spm" in with_spare(line, argument="dram").err
    board = ["--set=pe.small.count=0", "--set=pe.large.count=0"]
    assert "cannot get a spare scratchpad core" in with_spare(line, *board).err
