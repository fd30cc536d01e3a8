# SPDX-License-Identifier: GPL-2.0-or-later
"""A call to a VPE that runs, and to one that is suspended (thesis 7.7.1)."""

from collections.abc import Iterator
from functools import partial

from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Table, Trend
from .lab import Lab, by_vpe, paged_group

TIMES = 1000
TYPES = ("A", "B", "C")
SETTINGS = [
    *(f"{each} {use}" for each in TYPES for use in ("exclusive", "shared")),
    "C local",
]


def _run(lab: Lab) -> Iterator[Record]:
    result = seeded.run(
        f"@caller ./call-partners {TIMES}",
        lab.programs / "paper/call-partners",
        settings=paged_group("caller", 1) | paged_group("partner", 1),
    )
    for setting in SETTINGS:
        count = partial(result.count, region=setting)
        total = count("instructions")
        kernel = by_vpe(result, "instructions", setting)["kernel"]
        yield {
            "partner": setting,
            "instructions": round(total / TIMES),
            "kernel": round(kernel / TIMES),
            "user": round((total - kernel) / TIMES),
            "switches": round(count("switches") / TIMES),
            "time": count("time_ns") / TIMES / 1e3,
        }


def _cost(data: Data, pe_type: str, use: str) -> float:
    return data.number("instructions", partner=f"{pe_type} {use}")


def _overhead(data: Data, pe_type: str, use: str) -> float:
    return _cost(data, pe_type, use) - _cost(data, pe_type, "exclusive")


def _suspended_costs_more(data: Data) -> Finding:
    ratios = {t: _cost(data, t, "shared") / _cost(data, t, "exclusive") for t in TYPES}
    words = ", ".join(f"{each} {ratio:.1f}" for each, ratio in ratios.items())
    return Finding(min(ratios.values()) >= 2, f"{words} times")


def _overheads_are_alike(data: Data) -> Finding:
    least, _, most = sorted(_overhead(data, each, "shared") for each in TYPES)
    return Finding(most <= 1.1 * least, f"{least:,.0f} to {most:,.0f} instructions")


def _local_is_under_twice(data: Data) -> Finding:
    ratio = _overhead(data, "C", "local") / _overhead(data, "C", "shared")
    return Finding(1 < ratio < 2, f"{ratio:.2f} times")


EXPERIMENT = Experiment(
    name="suspended",
    section="7.7.1",
    title="Calling a suspended VPE",
    method=f"""
        The mean of {TIMES:,} calls from a paged core. The partner has a PE to itself
        (exclusive), or two share one and are called in turns (shared), or one shares
        the caller's core (local). On type A it is a stream accelerator that processes a
        byte, on B a request accelerator that plans a job, and on C a core that returns
        a word. An accelerator executes no instructions. Most of the modelled time with
        a switch is `kernel.idle_delay`, for which a sleeping VPE keeps its PE.
    """,
    columns={
        "partner": "The partner's PE",
        "instructions": "Instructions",
        "kernel": "Kernel",
        "user": "User cores",
        "switches": "Switches",
        "time": "Modelled time (µs)",
    },
    runs=lambda lab: [partial(_run, lab)],
    panels=(Panel("partner", ("user", "kernel"), y_label="Instructions for a call"),),
    tables=(Table(("partner",), ("instructions", "kernel", "switches", "time")),),
    trends=(
        Trend(
            "A suspended partner costs much more than one that runs.",
            "At least twice the instructions, on each type",
            _suspended_costs_more,
        ),
        Trend(
            "The type makes little difference to that overhead.",
            "Within 10%, in instructions",
            _overheads_are_alike,
            "A core saves its state in software, which counts. An accelerator does it "
            "in hardware, which does not.",
            instead="The overhead depends on the type of PE.",
        ),
        Trend(
            "A local call has two switches, but less than twice the overhead.",
            "Between 1 and 2 times that of C shared",
            _local_is_under_twice,
        ),
    ),
    left_out="the time to save a scratchpad, and to fill a flushed TLB in hardware.",
)
