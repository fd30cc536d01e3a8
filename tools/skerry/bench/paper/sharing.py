# SPDX-License-Identifier: GPL-2.0-or-later
"""Two users of the same accelerators, in turn and at once (thesis 8.6)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .. import chains
from ..chains import IMAGE_CHAIN, LINK_DELAYS, Case, Chain
from ..seeded import Settings
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .image_chains import COPIES, image_size
from .lab import Lab
from .offloads import WORKLOADS, offload, span

SLICES_MS = (1, 2, 4)
REQUESTS = "request"

# Each job is to last for several slices. The thesis's 2,048 FFTs add up to 12 ms.
TILE_COSTS_NS = {"fft": 4 * 5856, "mul": 4 * 1189, "ifft": 4 * 5856}
STEP_COST = "12us"


class Usage(NamedTuple):
    time_ns: int
    instructions: int
    switches: int


def _record(kind: str, job: str, slice_ms: int, alone: Usage, both: Usage) -> Record:
    return {
        "kind": kind,
        "job": job,
        "slice": slice_ms,
        "in_turn": 2 * alone.time_ns / 1e6,
        "at_once": both.time_ns / 1e6,
        "overhead": 100 * (both.time_ns / (2 * alone.time_ns) - 1),
        "switches": both.switches,
        "instructions": both.instructions - 2 * alone.instructions,
    }


def _on_set(size: int) -> Chain:
    """The image chain, on groups that have so many PEs each."""
    return IMAGE_CHAIN._replace(
        stages=tuple(
            stage._replace(accelerator=f"{stage.accelerator}-{size}")
            for stage in IMAGE_CHAIN.stages
        )
    )


def _streams(lab: Lab, link: str, slice_ms: int) -> Iterator[Record]:
    sizes = [2] if lab.cut_down else COPIES
    board: Settings = {"kernel.slice": f"{slice_ms}ms"}
    for size in sizes:
        board |= chains.board_for(_on_set(size), link, size)
        for logic, cost in TILE_COSTS_NS.items():
            keys = {"kind": "stream", "logic": logic, "cost": f"{cost}ns"}
            board |= {f"pe.{logic}-{size}.{key}": keys[key] for key in keys}
    cases = [Case(_on_set(n), "direct", users * n) for n in sizes for users in (1, 2)]
    costs = chains.run_cases(lab.programs, cases, board, image_size(lab))
    usages = [Usage(each.time_ns, each.instructions, each.switches) for each in costs]
    for size, alone, both in zip(sizes, usages[::2], usages[1::2], strict=True):
        yield _record(link, f"{size} x image", slice_ms, alone, both)


def _requests(name: str, slice_ms: int) -> Iterator[Record]:
    result, calls = offload(
        name,
        {"alone": "offload {job}a", "both": "offload {job}b & offload {job}c; wait"},
        {"kernel.slice": f"{slice_ms}ms", f"pe.{name}.cost": STEP_COST},
    )
    alone, both = (
        Usage(
            span(calls[region]),
            result.count("instructions", region=region),
            result.count("switches", vpe=name, region=region),
        )
        for region in ("alone", "both")
    )
    yield _record(REQUESTS, name, slice_ms, alone, both)


def _runs(lab: Lab) -> list[Run]:
    if lab.cut_down:
        return [partial(_streams, lab, "PCIe", 1), partial(_requests, "spmv", 1)]
    return [
        *(partial(_streams, lab, link, ms) for link in LINK_DELAYS for ms in SLICES_MS),
        *(partial(_requests, name, ms) for name in WORKLOADS for ms in SLICES_MS),
    ]


def _stays_under(kind: str, percent: float, data: Data) -> Finding:
    worst = max(data.numbers("overhead", kind=kind, slice=max(SLICES_MS)))
    return Finding(None if worst < percent else False, f"At most {worst:.2f}%")


def _longer_is_cheaper(data: Data) -> Finding:
    short, long = (data.numbers("instructions", slice=ms) for ms in SLICES_MS[::2])
    falling = sum(a > b for a, b in zip(short, long, strict=True))
    return Finding(falling == len(short), f"In {falling} of {len(short)} cases")


def _bound(what: str, kind: str, percent: float) -> Trend:
    return Trend(
        f"With slices of 4 ms, {what} lose under {percent}%.",
        "The same bound",
        partial(_stays_under, kind, percent),
        why_open="Ours is under it, but lacks the time to save and restore an "
        "accelerator's state.",
    )


EXPERIMENT = Experiment(
    name="sharing",
    section="8.6",
    title="Sharing accelerators",
    method="""
        Two users each run 1 to 4 direct image chains on just so many sets of PEs, with
        each chain as a gang. Or each runs one job on a request accelerator, in a single
        batch. The overhead is how much longer they take at once than twice the time of
        one alone. A tile costs four times as much as for [image chains side by
        side](images.md), and a step 12 µs, so that one user needs about 12 ms, which
        the thesis's FFTs add up to. All outputs are checked.

        Saving a scratchpad takes no modelled time, so a switch costs only the kernel's
        instructions. An overhead below zero is an error of the method, so those of the
        chains are no more exact than that. Probably the start-up that is taken off
        partly overlaps the work of other chains.
    """,
    columns={
        "kind": "Link or kind",
        "job": "Job of each user",
        "slice": "Time slice (ms)",
        "in_turn": "Modelled time in turn (ms)",
        "at_once": "Modelled time at once (ms)",
        "overhead": "Overhead (%)",
        "switches": "Switches",
        "instructions": "Further instructions at once",
    },
    runs=_runs,
    panels=tuple(
        Panel("job", y, "slice", {"kind": kind}, kind)
        for kind in (*LINK_DELAYS, REQUESTS)
        for y in ("overhead", "switches" if kind == REQUESTS else "instructions")
    ),
    tables=(Table(("kind", "job"), ("overhead",), "slice"),),
    trends=(
        _bound("chains on chip", "on-chip", 0.9),
        _bound("chains behind PCIe", "PCIe", 2.9),
        _bound("request accelerators", REQUESTS, 0.4),
        Trend(
            "Longer slices cost less, which its text only implies.",
            "Fewer instructions with 4 ms than with 1 ms, in each case",
            _longer_is_cheaper,
        ),
    ),
)
