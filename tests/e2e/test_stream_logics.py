# SPDX-License-Identifier: GPL-2.0-or-later
"""sha256, fft, mul and ifft, against hashlib and NumPy."""

import hashlib

import numpy as np
import pytest

from support.batch import run_batch
from support.sweeps import long

NOT_A_NUMBER = "expected a decimal number"
EVEN = "a kernel needs an odd number of rows and of columns"
UNKNOWN_FILTER = "unknown filter; use blur, gaussian, edges, sharpen, or numbers"

BAD_OPTIONS = {
    "filter=soften": UNKNOWN_FILTER,
    "filter=1,nan,1": NOT_A_NUMBER,
    "filter=1,2,1/1": "the kernel's rows differ in length",
    "filter=1,1": EVEN,
    "filter=" + ",".join("1" * 33): "a kernel has at most 31 columns",
    "filter=3e38,3e38,3e38": "the scaled kernel is too large for float32",
    "filter": UNKNOWN_FILTER,
    "filter=": UNKNOWN_FILTER,
    "filter=nan": UNKNOWN_FILTER,
    "filter=%s%n": UNKNOWN_FILTER,
    "filter=1/1": EVEN,
    "filter=1/1,2,1/1": "the kernel's rows differ in length",
    "filter=1,,1": NOT_A_NUMBER,
    "filter=1,1,1,": NOT_A_NUMBER,
    "filter=1/": NOT_A_NUMBER,
    "filter=1-1": NOT_A_NUMBER,
    "filter=0x1": NOT_A_NUMBER,
    "filter=1e39": "a number is too large for float32",
    "filter=" + "/".join("1" * 33): "a kernel has at most 31 rows",
    "filter=" + ",".join("1" * 1400): "a kernel has at most 31 columns",
    "filter=1e30 scale=1e30": "the scaled kernel is too large for float32",
    "scale": NOT_A_NUMBER,
    "scale=inf": NOT_A_NUMBER,
    "scale=0,5": NOT_A_NUMBER,
    "scale=1/16": NOT_A_NUMBER,
    "blur": "unknown option; use filter=NAME, filter=KERNEL or scale=NUMBER",
}


def random_blocks(count):
    parts = np.random.default_rng(count).normal(size=(count, 32, 64))
    return parts.astype("<f4").view("<c8")


def spectrum(kernel):
    """By the definition of the transform, with the kernel's centre as origin."""
    kernel = np.array(kernel)
    down, across = (
        np.exp(-2j * np.pi * np.outer(range(32), np.arange(side) - side // 2) / 32)
        for side in kernel.shape
    )
    return down @ kernel @ across.T


def assert_blocks(result, expected):
    result.check()
    actual = np.frombuffer(result.stdout, "<c8").reshape(-1, 32, 32)
    assert actual.shape == expected.shape
    assert abs(actual - expected).max() <= 1e-6 * abs(expected).max()


@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param([0, 3, 70_001], id="few"),
        long([1, 55, 56, 63, 64, 65, 4095, 4096, 4097, 8192, 16 << 20], id="many"),
    ],
)
def test_sha256_prints_the_digest(run, tmp_path, sizes):
    files = {str(size): np.random.default_rng(size).bytes(size) for size in sizes}
    lines = [f"sha256 < {name}" for name in files]

    assert [result.check() for result in run_batch(run, tmp_path, files, lines)] == [
        hashlib.sha256(data).hexdigest() + "\n" for data in files.values()
    ]


def test_the_transforms_and_the_product_are_numpys(run, tmp_path):
    blocks = random_blocks(3)
    exact = blocks.astype(complex)
    expected = {
        "fft": np.fft.fft2(exact),
        "ifft": np.fft.ifft2(exact),
        "mul": exact,
        "mul scale=-2.5e-1 filter=1,2,.5": exact * spectrum([[1, 2, 0.5]]) / -4,
        "mul filter=blur scale=9 filter=1/0/-3 scale=2": exact
        * spectrum([[2], [0], [-6]]),
    }
    lines = [f"{command} < blocks" for command in expected]
    results = run_batch(run, tmp_path, {"blocks": blocks.tobytes()}, lines)

    for result, wanted in zip(results, expected.values(), strict=True):
        assert_blocks(result, wanted)


@pytest.mark.long
def test_input_may_come_in_odd_pieces_or_be_empty_but_not_cut_short(run, tmp_path):
    blocks = random_blocks(20)
    files = {"blocks": blocks.tobytes(), "short": blocks.tobytes()[:-1]}
    pieces = "dd if=blocks bs=997 status=none"
    lines = [f"{pieces} | sha256", f"{pieces} | fft | mul scale=2 | ifft"]
    names = "fft", "mul", "ifft"
    lines += [f"{name} < {file}" for file in ("/dev/null", "short") for name in names]
    digest, doubled, *rest = run_batch(run, tmp_path, files, lines)

    assert digest.check() == hashlib.sha256(files["blocks"]).hexdigest() + "\n"
    assert_blocks(doubled, blocks * 2)
    assert [result.check() for result in rest[:3]] == ["", "", ""]
    for name, result in zip(names, rest[3:], strict=True):
        assert result.status == 1
        assert result.err.startswith(f"{name}: the last block is truncated")


@pytest.mark.long
def test_mul_says_what_is_wrong_with_an_option(run, tmp_path):
    files = {"blocks": random_blocks(1).tobytes()}
    lines = [f"mul {options} < blocks" for options in BAD_OPTIONS]
    results = run_batch(run, tmp_path, files, lines)

    for (options, message), result in zip(BAD_OPTIONS.items(), results, strict=True):
        assert (result.status, result.stdout) == (1, b""), options
        assert result.err.startswith("mul: ")
        assert message in result.err
