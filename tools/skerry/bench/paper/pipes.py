# SPDX-License-Identifier: GPL-2.0-or-later
"""A pipe through the DRAM, and through a spare scratchpad (thesis 4.8.3)."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab

PIECES = 4096  # of 8 KiB
DELAYS = (0, 100, 500, 1000)  # ns

# What each adds to the manifest
RINGS = {"DRAM": [], "scratchpad": ['program.pipe.arguments = ["spm"]']}


def _run(lab: Lab, ring: str, delay: int) -> Iterator[Record]:
    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        trace = Path(scratch, "trace")
        result = seeded.run(
            "./move-data pipe",
            lab.programs / "paper/move-data",
            board="spm",
            settings={"pe.core.link_delay": f"{delay}ns"},
            manifest_lines=RINGS[ring],
            trace=trace,
            trace_kind=["transfer"],
            trace_vpe=["writer", "reader"],
        )
        sizes = re.findall(r"-> dram: (?:read|write) bytes=(\d+)", trace.read_text())
    count = partial(result.count, region="pipe")
    yield {
        "ring": ring,
        "delay": delay,
        "time": count("time_ns") / 1e6,
        "instructions": count("instructions") / 1e6,
        "requests": count("messages_received", vpe="pipe"),
        "dram": sum(map(int, sizes)) / 2**20,
    }


def _runs(lab: Lab) -> list[Run]:
    delays = DELAYS[-1:] if lab.cut_down else DELAYS
    return [partial(_run, lab, ring, delay) for ring in RINGS for delay in delays]


def _saving(data: Data, delay: int) -> float:
    dram, scratchpad = (data.number("time", ring=r, delay=delay) for r in RINGS)
    return 1 - scratchpad / dram


def _scratchpad_is_faster(data: Data) -> Finding:
    saving = _saving(data, 0)
    return Finding(saving >= 0.1, f"{1 - saving:.2f} times the time")


def _saving_follows_the_delay(data: Data) -> Finding:
    savings = [_saving(data, delay) for delay in DELAYS[1:]]
    return Finding(None, ", ".join(f"{saving:.1%}" for saving in savings))


def _few_requests(data: Data) -> Finding:
    each = data.number("requests", ring="DRAM", delay=0) / (2 * PIECES)
    return Finding(each <= 0.25, f"{each:.2f}")


EXPERIMENT = Experiment(
    name="pipes",
    section="4.8.3",
    title="A pipe through DRAM and through a scratchpad",
    method="""
        Two VPEs on scratchpad cores pass 32 MiB through a pipe, 8 KiB at a time. Its
        ring is in the DRAM, or in the scratchpad of a spare PE, which the pipe
        server takes if its manifest gives it the argument `spm`. All memories are
        equally fast here, so the plot also moves the DRAM away from the user PEs, by
        their `link_delay`. That delay is an assumption, and no model of a DRAM. Another
        core's instructions can hide it. The table is without it.
    """,
    columns={
        "ring": "The ring is in",
        "delay": "Delay to the DRAM, one way (ns)",
        "time": "Modelled time (ms)",
        "instructions": "Million instructions",
        "requests": "Requests to the pipe server",
        "dram": "MiB to and from the DRAM",
    },
    runs=_runs,
    panels=(Panel("delay", "time", "ring"),),
    tables=(
        Table(("ring",), ("instructions", "requests", "dram"), where={"delay": 0}),
    ),
    trends=(
        Trend(
            "A scratchpad is much faster than the DRAM.",
            "10% less time, with no delay",
            _scratchpad_is_faster,
            "Skerry's memories take no time, and the software is the same.",
            instead="A ring in a scratchpad is hardly faster than one in DRAM.",
        ),
        Trend(
            "That gain comes from the memory's speed.",
            "The time saved with a delay of 100, 500 and 1,000 ns",
            _saving_follows_the_delay,
            why_open="The delay is our assumption, so a saving is bound to follow.",
        ),
        Trend(
            "A client gets 32 KiB at once, so most calls need no request.",
            "At most 0.25 requests for a `read` or `write`",
            _few_requests,
            "Each `write` is committed, as POSIX asks. A reader that keeps up then "
            "gets one piece at a time too.",
            instead="Reads and writes ask the pipe server more often.",
        ),
    ),
)
