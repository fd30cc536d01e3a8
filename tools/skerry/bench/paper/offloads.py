# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the `offload` command on the four workloads of thesis 6.7.2, and traces it."""

import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...errors import SkerryError
from ...result import Result, StatusError
from .. import seeded

if TYPE_CHECKING:
    from ...checking.offload_jobs import Job

WORKLOADS = ("stencil", "md-knn", "fft1d", "spmv")

EVENT = re.compile(r"(?m)^ *([\d.]+) \S+ +(?:region .*begin name=(\S+)|message +(.*))")
MESSAGE = re.compile(r"(\S+) -> (\S+): job\.(\w+)( reply)?")


class Call(NamedTuple):
    """A request to an accelerator. The times are the seeded clock's, in ns."""

    client: str
    operation: str
    sent: int
    answered: int


class Offloads(NamedTuple):
    result: Result
    calls: dict[str, list[Call]]  # of each region, in the order of their answers


def _job(name: str) -> "Job":
    """Each has about a thousand steps. NumPy is there only once the command runs."""
    from ...checking import offload_jobs

    makers: dict[str, Callable[[], Job]] = {
        "stencil": lambda: offload_jobs.stencil(32, 32, 32),
        "md-knn": lambda: offload_jobs.md_knn(1024, 16),
        "fft1d": lambda: offload_jobs.fft1d(16384),
        "spmv": lambda: offload_jobs.spmv(1024, 256),
    }
    return makers[name]()


def _calls(trace: str) -> dict[str, list[Call]]:
    regions: dict[str, list[Call]] = {}
    sent: dict[str, int] = {}
    calls: list[Call] = []
    for seconds, region, text in EVENT.findall(trace):
        now = round(float(seconds) * 1e9)
        if region:
            calls = regions.setdefault(region, [])
        elif message := MESSAGE.match(text):
            sender, receiver, operation, is_reply = message.groups()
            if is_reply:
                calls.append(Call(receiver, operation, sent.pop(receiver), now))
            else:
                sent[sender] = now
    return regions


def offload(
    name: str, lines: Mapping[str, str], settings: seeded.Settings | None = None
) -> Offloads:
    """Boot once, and run each shell line in a region of that name.

    In a line, {job} stands for `offload`'s arguments up to the name of an output.
    Each output must be NumPy's result.
    """
    job = _job(name)
    files = {f"input{at}": array.tobytes() for at, array in enumerate(job.inputs)}
    words = f"{job.words} {' '.join(files)} -o results/"
    steps = ["mkdir results", f"offload {words}warm"]
    for region, line in lines.items():
        steps += [f"region begin {region}", line.format(job=words)]
        steps.append(f"region end {region}")

    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        trace, results = Path(scratch, "trace"), Path(scratch, "results")
        result = seeded.run(
            "; ".join(steps),
            files=files,
            settings=settings or {},
            trace=trace,
            trace_vpe=[name],
            get=[("results", results)],
        )
        wanted = 1 + sum(line.count("{job}") for line in lines.values())
        outputs = [file.read_bytes() for file in results.iterdir()]
        if len(outputs) != wanted:
            raise StatusError(f"{name}: a job has failed", result)
        if not all(map(job.is_right, outputs)):
            raise SkerryError(f"{name}: an output is not NumPy's")
        return Offloads(result, _calls(trace.read_text()))


def runs_of(calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.operation == "RUN"]


def span(calls: list[Call]) -> int:
    """From the first request to compute until the last answer."""
    runs = runs_of(calls)
    return runs[-1].answered - min(call.sent for call in runs)
