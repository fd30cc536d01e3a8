# SPDX-License-Identifier: GPL-2.0-or-later
"""A user's own logic: the tutorial, mistakes in one, and the model of time."""

import json
from pathlib import Path

import pytest

from support.commands import Run, Skerry
from support.sweeps import long
from support.tutorial import follow

LOGIC = """
#include <skerry/logic.h>
#include <string.h>

/* Gives each block as often as its first byte says. */
LINKAGE const char *process(void *state, SkerryBlock *block)
{
    unsigned *given = state;

    memcpy(block->output, block->input, block->input_size);
    block->output_size = block->input_size + EXTRA;
    block->again = ++*given < *(const uint8_t *)block->input - (unsigned)'0';
    *given *= block->again;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = VERSION,
    .state_size = STATE,
    .stream = { UNIT, 3, OUTPUT, .process = process },
};
"""
SOUND = {
    "VERSION": 1,
    "STATE": 4,
    "UNIT": 3,
    "OUTPUT": 3,
    "EXTRA": 0,
    "LINKAGE": "static",
}
BOARD = 'extends = "default"\n[pe.own]\nkind = "stream"\nlogic = "my lögic, 1.so"\n'


@pytest.fixture
def lab(skerry: Skerry, tmp_path: Path):
    """Builds the logic with some changes, and returns the options of `run`."""

    def build(**changes: int | str) -> list[str]:
        (tmp_path / "own.c").write_text(LOGIC)
        (tmp_path / "lab").mkdir()
        (tmp_path / "lab/lab.toml").write_text(BOARD)
        (tmp_path / "own").write_text("@=own")
        (tmp_path / "own").chmod(0o755)
        defines = [f"-D{name}={value}" for name, value in (SOUND | changes).items()]
        skerry("cc", "--logic", *defines, "own.c", "-o", "lab/my lögic, 1.so").check()
        return ["--board", "lab/lab.toml", "--add", "own"]

    return build


@pytest.mark.thorough
def test_the_tutorial_works_as_written(tmp_path: Path) -> None:
    follow("docs/own-accelerator.md", tmp_path)


@pytest.mark.parametrize("seed", [0, long(5)])
def test_a_logic_can_have_any_unit_and_ask_for_a_block_again(
    run: Run, lab, seed: int
) -> None:
    line = "printf 2ab1cd3ef | dd bs=2 status=none | rot13 | ./own | ./own | rot13"
    expected = "2ab" * 4 + "1cd" + "3ef" * 9
    assert run(line, *lab(), f"--seed={seed}").check() == expected


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"VERSION": 2}, [], "built for version 2 of the interface, but this machine"),
        long({"UNIT": 2}, [], "max_input is not one or more of its unit"),
        long({"UNIT": 0}, [], "max_input is not one or more of its unit"),
        long({"STATE": 1 << 20}, [], "state_size is more than SKERRY_MAX_STATE"),
        long({"OUTPUT": 1 << 20}, [], "needs 2056 KiB"),
        long({"skerry_logic": "other"}, [], "undefined symbol: skerry_logic"),
        long({}, ["--set=pe.own.kind=request"], "is a stream logic"),
        long({}, ["--set=pe.own.logic=./own.c"], "cannot load its logic"),
        long({}, ["--set=pe.own.logic=warp"], 'no logic is called "warp"; give fft,'),
    ],
)
def test_a_logic_that_does_not_fit_is_refused(
    run: Run, lab, changes: dict[str, int], options: list[str], message: str
) -> None:
    result = run("echo ran", *lab(**changes), *options)
    assert (result.status, result.out) == (125, "")
    assert "pe.own" in result.err
    assert message in result.err


@pytest.mark.long
def test_a_logic_is_held_to_its_max_output(run: Run, lab) -> None:
    result = run("printf 1ab | ./own", *lab(EXTRA=1))
    assert (result.status, result.out) == (1, "")
    assert result.err == "own: its logic gave more than its max_output\n"


@pytest.mark.long
def test_a_function_may_have_a_name_that_the_c_library_has(run: Run, lab) -> None:
    options = lab(LINKAGE="", process="step")
    assert run("printf 2ab | ./own", *options).check() == "2ab2ab"


@pytest.mark.long
def test_a_logic_that_crashes_is_named(run: Run, lab) -> None:
    result = run("printf 1ab | ./own", *lab(EXTRA="*(volatile int *)0"))
    assert result.status == 125
    assert "(Segmentation fault), perhaps in my lögic, 1.so; `skerry" in result.err


@pytest.mark.own_cores(reason="a switch would take time of its own")
def test_costs_and_link_delays_take_their_time(run: Run, tmp_path: Path) -> None:
    blocks = 200
    (tmp_path / "in").write_bytes(bytes(4096 * blocks))

    def times(*settings: str) -> tuple[int, int, int]:
        chains = {"one": "rot13 <in", "three": "rot13 <in | rot13 | rot13"}
        line = "; ".join(
            f"region begin {name}; {chain} >/dev/null; region end {name}"
            for name, chain in chains.items()
        )
        options = [f"--set=pe.rot13.{each}" for each in ("count=3", *settings)]
        run(line, "--add=in", "--seed=0", "--stats=stats.json", *options).check()
        regions = json.loads((tmp_path / "stats.json").read_text())["regions"]
        busy = regions["one"]["total"]["modelled_busy_ns"]
        return busy, regions["one"]["time_ns"], regions["three"]["time_ns"]

    busy, one, three = times("cost=1ms")
    assert busy == blocks * 10**6
    assert busy < one < busy + 10**6
    # The members of a chain work at the same time.
    assert busy + 2 * 10**6 < three < busy + 4 * 10**6

    # Each block is one READ, there and back.
    _, delayed, _ = times("cost=1ms", "link_delay=10us")
    assert 2 * blocks * 10**4 <= delayed - one < 2 * (blocks + 20) * 10**4
