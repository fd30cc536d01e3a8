# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs many instances of the workloads of thesis 8.2 at once, for 8.3 and 8.4.

The seeded clock adds up all cores, so it cannot tell how long they would take
side by side. Each PE's instructions bound that time: see `Load`.
"""

import json
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...checking import workloads
from ...checking.workloads import WORKLOADS
from ...description import manifest
from ...errors import SkerryError
from ...paths import BUSYBOX
from .. import seeded
from ..probes import output
from ..workloads import stage_words
from .lab import Lab, paged_group

BY_NAME = {each.name: each for each in WORKLOADS}
PIPELINES = [name for name, each in BY_NAME.items() if len(each.stages) > 1]
STANDALONE = [name for name in BY_NAME if name not in PIPELINES]
COMPUTING = ["sha256sum", "sort"]

DIVISOR = 4  # of the archives and of the pipelines' text
APPLICATIONS = (1, 2, 4, 8, 16, 32)
SERVERS = (1, 2, 4, 8)

SYSTEM_PES = 7  # for init, the five servers and the shell
STAGES = ("first", "second")  # as `together` names the VPEs

# With a link delay a core gives way at each command, so that all interleave. On
# shared PEs it has to be longer, or short programs end before the last starts.
LINK_DELAYS = {"apps": "10ns", "core": "1us"}

# LevelDB's own log has the time of day.
UNREPEATABLE = "table/LOG"


class Point(NamedTuple):
    workload: str
    applications: int  # a pipeline is two
    servers: int = 1

    @property
    def instances(self) -> int:
        return self.applications // len(BY_NAME[self.workload].stages)

    @property
    def region(self) -> str:
        return "-".join(map(str, self)).replace("|", "-")


class Layout(NamedTuple):
    system_pes: int
    application_pes: int  # with none, the applications share the system's


@dataclass(frozen=True)
class Load:
    """What a point's region has counted. All times are instructions."""

    point: Point
    region: dict[str, Any]
    at_once: int = 1  # instances that were seen to run after the last had started

    def each(self, counter: str, *vpes: str) -> float:
        """For one instance: the count of the VPEs of these names, or of all."""
        named = (vpe[counter] for vpe in self.region["vpes"] if vpe["name"] in vpes)
        total = sum(named) if vpes else self.region["total"][counter]
        return float(total / self.point.instances)

    def _stages(self) -> list[float]:
        return sorted(self.each("instructions", name) for name in STAGES)

    @property
    def services(self) -> Counter[str]:
        """The work of the kernel and of each server, for all instances."""
        return Counter(
            {
                vpe["name"]: vpe["instructions"]
                for vpe in self.region["vpes"]
                if vpe["name"] not in (*STAGES, "together")
            }
        )

    @property
    def file_server(self) -> int:
        return max(self.services[_server(at)] for at in range(self.point.servers))

    @property
    def path(self) -> float:
        """One instance's time if it never queues. Its two programs overlap."""
        return self._stages()[-1] + self.services.total() / self.point.instances

    @property
    def least_time(self) -> float:
        """They cannot all be done before the busiest PE or server is."""
        pes = (
            pe["instructions"] for pe in self.region["pes"] if pe["group"] != "driver"
        )
        return float(max(self.path, *pes, *self.services.values()))

    @property
    def most_time(self) -> float:
        """If an instance queued behind all the work that is done for the others."""
        return self._stages()[-1] + self.services.total()

    def best_efficiency(self, alone: "Load") -> float:
        """In percent: the time alone over the time until the last is done here."""
        return min(100.0, 100 * alone.path / self.least_time)


def _server(index: int) -> str:
    return f"fs{index or ''}"


def _service(index: int) -> str:
    return f"files.{index}" if index else "files"


def _manifest_lines(servers: int) -> list[str]:
    """Further file servers, and all programs on the system's PEs."""
    programs = manifest.load("default").programs
    lines = [f'program.{program.name}.pe = "core"' for program in programs]
    for index in range(1, servers):
        keys = {
            "builtin": "fs",
            "serves": _service(index),
            "arguments": [_service(index), "128MiB"],
            "pe": "core",
        }
        lines += (
            f"program.{_server(index)}.{key} = {json.dumps(value)}"
            for key, value in keys.items()
        )
    return lines


def _reference_script(name: str) -> str:
    """Runs the workload once in work/reference, and prints a digest of the result."""
    workload = BY_NAME[name]
    steps = [
        "umask 022",
        "rm -rf work",
        "mkdir -p work/reference",
        "cd work/reference",
        " | ".join(map(shlex.join, workload.stages)) + " >output",
        f"rm -f {UNREPEATABLE}",
        f"echo {shlex.quote(name)} $( ({workload.summary}) | sha256sum)",
    ]
    return " && ".join(steps)


class Prepared(NamedTuple):
    inputs: bytes  # an archive
    digest: str  # the line that the reference script prints on the host


@cache
def _prepared() -> dict[str, Prepared]:
    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        directory, archive = Path(scratch), Path(scratch, "inputs.tar")
        workloads.make_inputs(directory, DIVISOR)

        def prepare(name: str) -> Prepared:
            workloads.pack(directory, BY_NAME[name].inputs, archive)
            script = f"cd {shlex.quote(scratch)} && {_reference_script(name)}"
            digest = output([BUSYBOX, "sh", "-c", script]).decode()
            return Prepared(archive.read_bytes(), digest)

        return {name: prepare(name) for name in BY_NAME}


def _steps(name: str, points: Sequence[Point], group: str) -> Iterator[str]:
    workload = BY_NAME[name]
    yield f"tar xf {shlex.quote(name)}.inputs"
    for index in range(1, max(point.servers for point in points)):
        yield f"mount {_service(index)} /mnt"
        yield "mkdir -p /mnt/home/work"
        yield "cp -a /etc /mnt"
        yield f"cp -a {shlex.join(workload.inputs)} /mnt/home"
        yield "umount /mnt"
    yield f"sh -c {shlex.quote(_reference_script(name))}"

    command = stage_words(workload)
    yield "cd work/reference"
    for point in points:
        services = ",".join(map(_service, range(point.servers)))
        yield (
            f"@driver with {services} /home/together "
            f"{point.region} {point.instances} {group} {services} {command}"
        )
    yield "cd /home"


def measure(lab: Lab, layout: Layout, points: Sequence[Point]) -> list[Load]:
    """Boot once. Each instance's files must be those of a run that the host's match."""
    names = list(dict.fromkeys(point.workload for point in points))
    group = "apps" if layout.application_pes else "core"
    board: seeded.Settings = {
        "dram": "16GiB",
        "pe.core.count": layout.system_pes,
        "pe.small.count": 0,
        "pe.large.count": 0,
        **paged_group("apps", layout.application_pes, "8MiB"),
        **paged_group("driver", 1, "8MiB"),
        f"pe.{group}.link_delay": LINK_DELAYS[group],
    }
    result = seeded.run(
        " && ".join(
            step
            for name in names
            for step in _steps(name, [p for p in points if p.workload == name], group)
        ),
        lab.programs / "paper/together",
        files={f"{name}.inputs": _prepared()[name].inputs for name in names},
        manifest_lines=_manifest_lines(max(point.servers for point in points)),
        settings=board,
    )
    for name in names:
        if _prepared()[name].digest not in result.text:
            raise SkerryError(f"{name}: the result is not the host's")
    seen = dict(re.findall(r"(?m)^(\S+) (\d+)$", result.text))
    regions = result.stats["regions"]
    loads = [
        Load(point, regions[point.region], max(1, int(seen[point.region])))
        for point in points
    ]
    for load in loads:
        if 2 * load.at_once < load.point.instances:
            raise SkerryError(f"{load.point.region}: only {load.at_once} ran at once")
    return loads


def names(lab: Lab) -> list[str]:
    return ["untar", "cat|wc"] if lab.cut_down else list(BY_NAME)


def counts(lab: Lab, name: str) -> list[int]:
    """The numbers of applications, from one instance on."""
    chosen = [n for n in APPLICATIONS if n >= len(BY_NAME[name].stages)]
    return chosen[:2] if lab.cut_down else chosen


@cache
def on_their_own_pes(lab: Lab, name: str) -> list[Load]:
    """The runs of 8.3, which 8.4 builds on. The first is a single instance."""
    points = [
        Point(name, applications, servers)
        for servers in (SERVERS[:1] if name in (*PIPELINES, *COMPUTING) else SERVERS)
        for applications in counts(lab, name)
        if servers <= applications
    ]
    further = points[-1].servers - 1
    return measure(lab, Layout(SYSTEM_PES + further, points[-1].applications), points)
