# SPDX-License-Identifier: GPL-2.0-or-later
"""Batch sizes of request accelerators (thesis 6.7.2)."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from statistics import mean

from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab
from .offloads import WORKLOADS, offload, runs_of, span

ALL = "all"
BATCHES = (1, 4, 16, 64, 256, ALL)


def _run(lab: Lab, name: str) -> Iterator[Record]:
    batches = BATCHES[-2:] if lab.cut_down else BATCHES
    lines = {str(each): f"offload --batch {each} {{job}}{each}" for each in batches}
    result, calls = offload(name, lines)
    for batch in batches:
        runs = runs_of(calls[str(batch)])
        times = [(call.answered - call.sent) / 1e3 for call in runs]
        yield {
            "workload": name,
            "batch": batch,
            "time": span(runs) / 1e6,
            "messages": len(runs),
            "mean": mean(times),
            "longest": max(times),
            "instructions": result.count("instructions", region=str(batch)),
        }


def _runs(lab: Lab) -> list[Run]:
    return [
        partial(_run, lab, name) for name in WORKLOADS[: 1 if lab.cut_down else None]
    ]


def _range(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end(values):.3g}" for end in (min, max)))


def _over_all(data: Data, batch: int) -> list[float]:
    pairs = zip(*(data.numbers("time", batch=b) for b in (batch, ALL)), strict=True)
    return [part / whole for part, whole in pairs]


def _larger_is_faster(data: Data) -> Finding:
    times = (data.numbers("time", workload=name) for name in WORKLOADS)
    falls = all(b <= 1.01 * a for each in times for a, b in pairwise(each))
    ratios = _over_all(data, 1)
    return Finding(falls and min(ratios) >= 1.05, f"1 takes {_range(ratios)} times all")


def _sixteen_is_enough(data: Data) -> Finding:
    ratios = _over_all(data, 16)
    return Finding(max(ratios) <= 1.05, f"{_range(ratios)} times")


def _wakes_often(data: Data) -> Finding:
    row = data.where(workload="md-knn", batch=16)
    usual, longest = row.number("mean"), row.number("longest")
    text = f"{usual:.3g} µs, and {longest:.3g} µs at most"
    return Finding(None, text)


EXPERIMENT = Experiment(
    name="batches",
    section="6.7.2",
    title="Batch sizes of request accelerators",
    method="""
        [`offload --batch`](../accelerators.md#the-batch-size) runs each logic on mapped
        files, after one run to warm up. A job has about a thousand steps, and the model
        gives each 1 µs. The times are from the trace: for a message until its answer,
        and for the job from its first message to its last answer, page faults included.
        The instructions are those of all x86 cores for the whole command. Each output
        must be NumPy's. How soon the gain levels off depends on that assumed 1 µs.
    """,
    columns={
        "workload": "Workload",
        "batch": "Batch size",
        "time": "Modelled time of the job (ms)",
        "messages": "Times that the core is woken",
        "mean": "Mean time of a message (µs)",
        "longest": "Longest time of a message (µs)",
        "instructions": "Instructions",
    },
    runs=_runs,
    panels=(
        Panel("batch", "time", "workload"),
        Panel("batch", "instructions", "workload"),
        Panel("batch", "mean", "workload", log_y=True),
        Panel("batch", "longest", "workload", log_y=True),
    ),
    tables=(Table(("workload",), ("time",), "batch"),),
    trends=(
        Trend(
            "Larger batches are faster, and a single one is the fastest.",
            "No step up costs 1%, and 1 takes 5% longer than all",
            _larger_is_faster,
        ),
        Trend(
            "Beyond a batch of 16, MD-KNN gains little.",
            "16 within 5% of all, for each workload",
            _sixteen_is_enough,
        ),
        Trend(
            "That batch wakes the core every 8 µs, and can take 48 µs.",
            "The mean and the longest time of its messages",
            _wakes_often,
            why_open="The mean is 16 times the cost that we assume for a step.",
        ),
    ),
    left_out="""
        caches and Aladdin's timing of each logic. The workloads differ here only in
        their steps and page faults.
    """,
)
