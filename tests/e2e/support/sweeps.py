# SPDX-License-Identifier: GPL-2.0-or-later
"""Parameters for a test that runs under many seeds, and the timing of each seed."""

import pytest

SLICES = ["10us", "13us", "37us", "200us"]


def long(*values: object, **keywords: str) -> object:
    """A case that only `--long` runs."""
    return pytest.param(*values, **keywords, marks=pytest.mark.long)


def seeds(quick: int | None, count: int) -> list[object]:
    """So many seeds, and None for the host's time. All but one are long."""
    return [quick, *(long(seed) for seed in (None, *range(count)) if seed != quick)]


def sweep(**counts: int) -> list[tuple[str, int | None]]:
    """So many seeds for each kind of core, and one run in the host's time."""
    return [(kind, seed) for kind in counts for seed in (None, *range(counts[kind]))]


def _timing(seed: int | None, **keys: list[str]) -> list[str]:
    """The seeds take the values of each key of the kernel in turn."""
    if seed is None:
        return []
    chosen = {key: values[seed % len(values)] for key, values in keys.items()}
    return [f"--seed={seed}", *(f"--set=kernel.{key}={chosen[key]}" for key in keys)]


def request_timing(seed: int | None) -> list[str]:
    return _timing(seed, slice=SLICES)


def stream_timing(seed: int | None) -> list[str]:
    return _timing(seed, slice=["10us", "37us", "200us"])


def stage_timing(seed: int | None) -> list[str]:
    return _timing(seed, slice=SLICES, idle_delay=["20us", "1ns", "3us"])
