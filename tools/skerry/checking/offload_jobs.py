# SPDX-License-Identifier: GPL-2.0-or-later
"""Jobs for the four request accelerators, with NumPy's results for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Job:
    words: str  # the accelerator and its options
    inputs: list[NDArray[Any]]
    expected: NDArray[Any]

    def check(self, output: bytes) -> None:
        actual = np.frombuffer(output, self.expected.dtype)
        error = 1e-12 * np.abs(self.expected).max(initial=0)
        np.testing.assert_allclose(
            actual, self.expected.ravel(), rtol=0, atol=error, err_msg=self.words
        )

    def is_right(self, output: bytes) -> bool:
        try:
            self.check(output)
        except (AssertionError, ValueError):
            return False
        return True


def reals(*shape: int) -> NDArray[Any]:
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def indices(values: object) -> NDArray[Any]:
    return np.array(values, np.int32)


def stencil(*shape: int, **options: float) -> Job:
    grid = reals(*shape)
    around = sum(np.roll(grid, way, axis) for axis in range(3) for way in (-1, 1))
    wrapped = options.get("c0", -6) * grid + options.get("c1", 1) * around
    result = grid.copy()
    result[1:-1, 1:-1, 1:-1] = wrapped[1:-1, 1:-1, 1:-1]
    words = ["stencil", "shape=" + "x".join(map(str, shape)), *_words(options)]
    return Job(" ".join(words), [grid], result)


def md_knn(atoms: int, neighbours: int, **options: float) -> Job:
    """The force is minus the potential's derivative, taken by a complex step."""
    lattice = np.stack(np.unravel_index(np.arange(atoms), (64, 8, 8)), axis=1)
    positions = 1.2 * lattice + 0.1 * reals(atoms, 3)
    apart = positions[:, None] - positions
    lists = np.argsort((apart**2).sum(axis=2), axis=1)[:, 1 : neighbours + 1]

    moved = positions[:, None] + 1e-30j * np.eye(3)
    squares = ((moved[:, :, None] - positions[lists][:, None]) ** 2).sum(axis=3)
    ratios = options.get("sigma", 1) ** 2 / squares
    energy = 4 * options.get("epsilon", 1) * (ratios**6 - ratios**3).sum(axis=2)
    words = " ".join(["md-knn", *_words(options)])
    return Job(words, [positions, indices(lists)], -energy.imag / 1e-30)


def fft1d(points: int) -> Job:
    signal = reals(points, 2) @ [1, 1j]
    return Job("fft1d", [signal], np.fft.fft(signal) if points else signal)


def spmv(rows: int, columns: int) -> Job:
    """Every seventh row is empty, and the second one is full."""
    matrix = reals(rows, columns)
    is_zero = np.abs(matrix) < 0.9
    is_zero[::7] = True
    is_zero[1:2] = False
    matrix[is_zero] = 0
    pointers = [0, *np.count_nonzero(matrix, axis=1).cumsum()]
    vector = reals(columns)
    inputs = [matrix[~is_zero], indices(matrix.nonzero()[1]), indices(pointers), vector]
    return Job("spmv", inputs, matrix @ vector)


def _words(options: dict[str, float]) -> list[str]:
    return [f"{name}={value}" for name, value in options.items()]
