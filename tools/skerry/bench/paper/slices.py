# SPDX-License-Identifier: GPL-2.0-or-later
"""Two programs that compute on one core, by the time slice (thesis 7.7.2)."""

from collections.abc import Iterator
from functools import partial

from ..counts import share_core
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab

SLICES = (50, 100, 250, 500, 1000, 2000, 4000)  # µs
ROUNDS = 4_000_000


def _run(lab: Lab, length: int) -> Iterator[Record]:
    rounds = ROUNDS // 10 if lab.cut_down else ROUNDS
    sharing = share_core(lab.programs, rounds, f"{length}us")
    yield {
        "slice": length,
        "overhead": sharing.overhead,
        "switches": sharing.at_once.switches - sharing.in_turn.switches,
    }


def _runs(lab: Lab) -> list[Run]:
    return [
        partial(_run, lab, each) for each in (SLICES[:1] if lab.cut_down else SLICES)
    ]


def _a_millisecond_is_enough(data: Data) -> Finding:
    overhead = data.number("overhead", slice=1000)
    return Finding(overhead < 1, f"{overhead:.2f}%")


EXPERIMENT = Experiment(
    name="slices",
    section="7.7.2",
    title="Time slices",
    method="""
        Two programs of about 50 million instructions run on one paged core, one after
        the other and then at once. The overhead is what the second way adds to the
        seeded clock, the kernel's work included. A slice of 1 ms is a million
        instructions. A few hundredths of a percent are due to the programs' start.
    """,
    columns={
        "slice": "Time slice (µs)",
        "overhead": "Overhead (%)",
        "switches": "Further switches",
    },
    runs=_runs,
    panels=(Panel("slice", "overhead", log_x=True),),
    tables=(Table(("slice",), ("overhead", "switches")),),
    trends=(
        Trend(
            "Slices of 1 ms cost almost nothing.",
            "Under 1%",
            _a_millisecond_is_enough,
        ),
    ),
    left_out="what a switch does to the caches.",
)
