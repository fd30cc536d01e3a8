# SPDX-License-Identifier: GPL-2.0-or-later
"""The accelerators' benchmarks: their variants, and their checks of the output."""

import hashlib
from array import array
from pathlib import Path

import pytest

from skerry.bench import chains, probes, streams
from skerry.bench.chains import IMAGE_CHAIN, VARIANTS, Chain, Stage, run_chain
from skerry.errors import SkerryError
from support.commands import Run

MIB = 1 << 20


def is_digest_of_rot13(result: bytes, data: bytes) -> bool:
    return result.decode() == hashlib.sha256(chains.rot13(data)).hexdigest() + "\n"


# Its blocks differ in size, the second stage is the slower, and it has a last word.
HASHING_CHAIN = Chain(
    "hashing",
    (Stage("rot13", 3000), Stage("sha256", 4096)),
    chains.random_bytes,
    is_digest_of_rot13,
)


@pytest.fixture
def programs(build_dir: Path) -> Path:
    return build_dir / "tests/bench"


def test_software_can_drive_a_chain_to_its_last_word(
    run: Run, programs: Path, tmp_path: Path
) -> None:
    data = chains.random_bytes(100_001)
    (tmp_path / "in").write_bytes(data)
    stages = " ".join(stage.argument() for stage in HASHING_CHAIN.stages)
    line = f"./run-chain assisted region in out {stages}"
    run(line, "--add", programs / "run-chain", "--add=in", "--get=out").check()
    assert is_digest_of_rot13((tmp_path / "out").read_bytes(), data)


# The longest input fills the queues of the assisted variant.
@pytest.mark.long
@pytest.mark.parametrize("size", [0, 100_001, 20 * MIB + 1])
def test_the_variants_give_the_same_bytes(programs: Path, size: int) -> None:
    outcomes = run_chain(programs, HASHING_CHAIN, "on-chip", size)
    assert tuple(each.variant for each in outcomes) == VARIANTS


@pytest.mark.long
def test_a_wrong_output_gives_no_figure(programs: Path) -> None:
    one_short = chains.rot13_chain(2)._replace(stages=(Stage("rot13", 4096),))
    with pytest.raises(SkerryError, match="2 x rot13: the output is wrong"):
        run_chain(programs, one_short, "on-chip", 5000)
    with pytest.raises(SkerryError, match="ended too early"):
        streams.hashing_time("md5sum", 5000)
    with pytest.raises(SkerryError, match="did not print 42"):
        probes.peak_memory(["echo", "41 stop"], b"42")


def test_the_check_of_the_image_chain_notices_one_wrong_number() -> None:
    tile = array("f", range(2048))
    moved = tile[-64:] + tile[:-64]
    assert IMAGE_CHAIN.is_right(moved.tobytes(), tile.tobytes())
    assert not IMAGE_CHAIN.is_right(moved[:-1].tobytes(), tile.tobytes())
    for wrong in (moved[99] + 0.1, float("nan")):
        moved[99] = wrong
        assert not IMAGE_CHAIN.is_right(moved.tobytes(), tile.tobytes())


@pytest.mark.long
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("stage", ["rot13 4096 bad=1", "fft 8192"])
def test_a_stage_that_fails_ends_the_run(
    run: Run, programs: Path, variant: str, stage: str
) -> None:
    line = f"echo short >in; ./run-chain {variant} region in out '{stage}'"
    result = run(line, "--add", programs / "run-chain")
    assert result.status == 1
    assert "failed: " in result.err


@pytest.mark.long
def test_a_link_delay_costs_every_variant_time(programs: Path) -> None:
    near, far = (
        run_chain(programs, chains.rot13_chain(3), link, MIB)
        for link in ("on-chip", "PCIe")
    )
    assert all(a.time_ns < b.time_ns for a, b in zip(near, far, strict=True))


@pytest.mark.long
def test_a_direct_chain_costs_the_cores_30_times_less(programs: Path) -> None:
    assert chains.Chains(programs).saving() >= 30
