# SPDX-License-Identifier: GPL-2.0-or-later
"""Starting a child, by its size and the type of PE (thesis 5.13.5)."""

from collections.abc import Iterator
from functools import partial

from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import CORE_BOARDS, Lab

SIZES = (0, 2, 4, 8)  # MiB; tests/bench/paper/meson.build has a program for each


def _run(lab: Lab, pe_type: str, size: int) -> Iterator[Record]:
    program = f"start-child-{size}"
    result = seeded.run(
        f"./{program}", lab.programs / "paper" / program, board=CORE_BOARDS[pe_type]
    )
    for call in ("vpe_run", "vpe_exec"):
        count = partial(result.count, region=call)
        moved = count("bytes_read") + count("bytes_written")
        yield {
            "start": f"{call} on {pe_type}",
            "size": size,
            "instructions": count("instructions") / 1e3,
            "moved": moved / 2**20,
        }


def _runs(lab: Lab) -> list[Run]:
    sizes = SIZES[1:2] if lab.cut_down else SIZES
    return [partial(_run, lab, each, size) for each in CORE_BOARDS for size in sizes]


def _growth(data: Data, start: str) -> float:
    smallest, *_, largest = data.numbers("instructions", start=start)
    return largest / smallest


def _times_moved(data: Data, start: str) -> float:
    """How often the DTUs move each byte of the array."""
    smallest, *_, largest = data.numbers("moved", start=start)
    return (largest - smallest) / SIZES[-1]


def _clone_grows(data: Data) -> Finding:
    growth = _growth(data, "vpe_run on C")
    return Finding(growth > 1.15, f"{growth:.2f} times")


def _exec_does_not_grow(data: Data) -> Finding:
    growth = _growth(data, "vpe_exec on C")
    return Finding(growth <= 1.15, f"{growth:.2f} times")


def _only_a_copies(data: Data) -> Finding:
    on_a, on_c = (_times_moved(data, f"vpe_run on {each}") for each in CORE_BOARDS)
    return Finding(on_a > 0.95 and on_c < 0.05, f"{on_a:.0%} on A, {on_c:.0%} on C")


def _exec_moves_twice(data: Data) -> Finding:
    times = _times_moved(data, "vpe_exec on A")
    return Finding(times > 1.9, f"{times:.1f} times")


EXPERIMENT = Experiment(
    name="start",
    section="5.13.5",
    title="Starting a program",
    method="""
        From before `vpe_create` until the child runs, after one start to warm up. The
        program has an initialised array of one byte, or of the size shown. `vpe_run`
        clones it after it has written to every page, and `vpe_exec` loads it from its
        file. A transfer is a few instructions at any size, so the bytes are counted
        too.
    """,
    columns={
        "start": "Call and PE type",
        "size": "Size of the array (MiB)",
        "instructions": "Thousand instructions",
        "moved": "MiB that the DTUs read and write",
    },
    runs=_runs,
    panels=(Panel("size", "instructions", "start"), Panel("size", "moved", "start")),
    tables=(Table(("start",), ("instructions",), across="size"),),
    trends=(
        Trend(
            "With virtual memory, a clone's cost grows with the program.",
            "8 MiB cost over 15% more than a byte",
            _clone_grows,
        ),
        Trend(
            "That of loading hardly does.",
            "At most 15% more",
            _exec_does_not_grow,
        ),
        Trend(
            "Only type A copies all data for a clone.",
            "Over 95% of the array on A, under 5% on C",
            _only_a_copies,
        ),
        Trend(
            "On type A, loading goes through the parent, and is slower than cloning.",
            "It moves the array twice",
            _exec_moves_twice,
        ),
    ),
    left_out="type B.",
)
