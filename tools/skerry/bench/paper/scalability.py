# SPDX-License-Identifier: GPL-2.0-or-later
"""The load on the kernel and on 1 to 8 file servers (thesis 8.3)."""

from collections.abc import Iterator, Sequence
from functools import partial

from . import applications
from .applications import COMPUTING, PIPELINES, SERVERS, STAGES, STANDALONE
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab

MOST = applications.APPLICATIONS[-1]
ARCHIVERS = ["tar", "untar"]
TRANSFERS = ("bytes_read", "bytes_written")
REQUESTERS = ["find", "sqlite"]

BOUNDS_TEST = "The lower bound reaches that, or the upper one rules it out"
BETWEEN_BOUNDS = "The thesis's figure lies between our bounds."


def _run(lab: Lab, name: str) -> Iterator[Record]:
    loads = applications.on_their_own_pes(lab, name)
    alone = loads[0]
    for load in loads:
        services = load.services
        busiest, work = services.most_common(1)[0]
        yield {
            "workload": name,
            "kind": "light" if name in (*COMPUTING, *PIPELINES) else "heavy",
            "servers": load.point.servers,
            "applications": load.point.applications,
            "at_once": load.at_once,
            "alone": round(alone.path),
            "bytes": round(sum(load.each(way, *STAGES) for way in TRANSFERS)),
            "own": round(load.each("instructions", *STAGES)),
            "messages": round(load.each("messages_sent", *STAGES)),
            "syscalls": round(load.each("syscalls")),
            "kernel": 100 * services["kernel"] / alone.path,
            "file_server": 100 * load.file_server / alone.path,
            "pager": 100 * services["pager"] / alone.path,
            "pipe_server": 100 * services["pipe"] / alone.path,
            "limit": busiest if work > load.path else "none",
            "at_most": load.best_efficiency(alone),
            "at_least": min(100.0, 100 * alone.path / load.most_time),
        }


def _runs(lab: Lab) -> list[Run]:
    return [partial(_run, lab, name) for name in applications.names(lab)]


def _at_full_load(
    data: Data, column: str, names: Sequence[str], servers: int
) -> tuple[list[float], str]:
    full = data.where(applications=MOST, servers=servers)
    values = [full.number(column, workload=name) for name in names]
    pairs = zip(names, values, strict=True)
    return values, ", ".join(f"{name} {value:.0f}%" for name, value in pairs)


def _can_reach(names: list[str], servers: int, percent: int, data: Data) -> Finding:
    full = data.where(applications=MOST, servers=servers)
    rows = {name: full.where(workload=name) for name in names}
    least, most = (
        min(row.number(bound) for row in rows.values())
        for bound in ("at_least", "at_most")
    )
    return Finding(
        None if least < percent <= most else least >= percent,
        ", ".join(
            f"{name} {row.number('at_least'):.0f}% to {row.number('at_most'):.0f}%"
            for name, row in rows.items()
        ),
    )


def _archivers_scale(data: Data) -> Finding:
    """Also says how slow transfers would have to be for the thesis's figure."""
    agrees, text = _can_reach(ARCHIVERS, 1, 80, data)
    full = data.where(applications=MOST, servers=1)
    costs = []
    for name in ARCHIVERS:
        row = full.where(workload=name)
        missing = row.number("alone") * (0.8 * row.number("file_server") / 100 - 1)
        costs.append(missing / row.number("bytes"))
    slow = f"80% needs a byte's transfer to last {max(costs):.2f} instructions"
    return Finding(agrees, f"{text}. {slow}." if agrees is False else text)


def _requesters_need_servers(data: Data) -> Finding:
    bounds = [_at_full_load(data, "at_most", REQUESTERS, n) for n in SERVERS]
    figures = [values for values, _ in bounds]
    rises = all(list(each) == sorted(each) for each in zip(*figures, strict=True))
    text = f"With 4: {bounds[2][1]}. With 8: {bounds[3][1]}."
    return Finding(rises and max(figures[2]) < 80, text)


def _sqlite_meets_the_kernel(data: Data) -> Finding:
    row = data.where(workload="sqlite", applications=MOST, servers=SERVERS[-1])
    kernel, server = row.number("kernel"), row.number("file_server")
    text = f"Kernel {kernel:.0f}%, busiest server {server:.0f}%"
    return Finding(kernel > max(100, server), text)


def _kernel_is_enough(data: Data) -> Finding:
    names = [name for name in STANDALONE if name not in (*COMPUTING, "sqlite")]
    loads, text = _at_full_load(data, "kernel", names, SERVERS[-1])
    servers, _ = _at_full_load(data, "file_server", names, SERVERS[-1])
    pairs = zip(loads, servers, strict=True)
    return Finding(all(load <= max(100, server) for load, server in pairs), text)


EXPERIMENT = Experiment(
    name="scalability",
    section="8.3",
    title="One kernel, 1 to 8 file servers and 1 to 32 applications",
    method="""
        The real [workloads](../testing.md#workloads) run side by side, with a paged
        core for each program and each server. The archives have 4 MiB and the
        pipelines' text 256 KiB, a quarter of the thesis's. A pipeline counts as two
        applications. The instances are dealt out to [independent file
        servers](../files.md#several-file-servers), each with a copy of the inputs.
        Every point is a run of its own, and the data say how many instances were still
        running when the last had started. A short link delay, which costs no
        instructions, makes them interleave. Each must write the same files as a first
        run, whose result is the host's. Loading is left out. The C library's start,
        page faults and the exit are counted, unlike in the thesis.

        The seeded clock cannot time cores that work side by side, so the parallel
        efficiency is **bounded, not measured**. Time is instructions. *T* is the time
        of one instance alone: its own, the kernel's and the servers', less the lighter
        program of a pipeline. The *load* of the kernel or a server is its instructions
        for all instances, in percent of *T*. They cannot all be done before the busiest
        of these is, so a load of 400% allows at most 25%. The lower bound has an
        instance wait for all the work that is done for the others. The upper one is for
        the last instance to end, and the thesis takes their mean. The two are alike if
        the instances are served evenly. Otherwise the mean could allow up to twice as
        much.
    """,
    columns={
        "workload": "Workload",
        "kind": "Use of the file server",
        "servers": "File servers",
        "applications": "Applications",
        "at_once": "Instances seen running at once",
        "alone": "T (instructions)",
        "bytes": "Bytes that an instance moves",
        "own": "An instance's own instructions",
        "messages": "Its messages",
        "syscalls": "System calls for it",
        "kernel": "Kernel's load (%)",
        "file_server": "Busiest file server's load (%)",
        "pager": "Pager's load (%)",
        "pipe_server": "Pipe server's load (%)",
        "limit": "Bottleneck",
        "at_most": "Parallel efficiency at most (%)",
        "at_least": "Parallel efficiency at least (%)",
    },
    runs=_runs,
    panels=(
        *(
            Panel(
                "applications",
                "at_most",
                "servers",
                {"workload": name},
                name,
                log_x=True,
            )
            for name in STANDALONE
            if name not in COMPUTING
        ),
        Panel(
            "applications",
            "at_least",
            "workload",
            {"kind": "light"},
            "The others, with one file server",
            log_x=True,
        ),
        *(
            Panel(
                "applications",
                y,
                "workload",
                {"kind": "heavy", "servers": 1},
                "One file server",
                log_x=True,
                log_y=True,
            )
            for y in ("kernel", "file_server")
        ),
    ),
    tables=(
        Table(
            ("workload", "applications", "servers"),
            (
                "alone",
                "messages",
                "kernel",
                "file_server",
                "pager",
                "at_least",
                "at_most",
            ),
            where={"applications": MOST, "servers": 1},
        ),
        Table(
            ("workload", "applications"),
            ("at_most",),
            "servers",
            {"applications": MOST, "kind": "heavy"},
        ),
    ),
    trends=(
        Trend(
            "32 of shasum or sort stay above 99%.",
            BOUNDS_TEST,
            partial(_can_reach, COMPUTING, 1, 99),
            "The instances that run side by side cost the kernel and the servers "
            "a little more than one alone.",
            BETWEEN_BOUNDS,
            instead="sha256sum or sort scale worse.",
        ),
        Trend(
            "16 pipelines stay above 94% with one server of each kind.",
            "Likewise",
            partial(_can_reach, PIPELINES, 1, 94),
            why_open=BETWEEN_BOUNDS,
        ),
        Trend(
            "32 of tar or untar stay above 80% with one file server.",
            "Likewise",
            _archivers_scale,
            "Transfers are most of their time in the thesis. Here they take none, so "
            "*T* is only the work on names, windows and commits, much of which is the "
            "server's.",
            BETWEEN_BOUNDS,
            instead="tar or untar scale worse on one file server.",
        ),
        Trend(
            "find and SQLite slow down with less than a server for 4 applications.",
            "For 32, the upper bound rises with each doubling, and is under 80% with 4",
            _requesters_need_servers,
        ),
        Trend(
            "With 8 servers, the kernel holds 32 of SQLite to 59%.",
            "Its load is over 100%, and over each server's",
            _sqlite_meets_the_kernel,
            "An open file is a handle here, not a session, so opening and closing "
            "[need no system call](../thesis.md#chapter-4-operating-system-services). "
            "The file servers remain the limit.",
            instead="The kernel is not what limits SQLite.",
        ),
        Trend(
            "32 of LevelDB reach 87% with 8 servers.",
            BOUNDS_TEST,
            partial(_can_reach, ["leveldb"], SERVERS[-1], 87),
            why_open=BETWEEN_BOUNDS,
        ),
        Trend(
            "It names no other of these as held back by the kernel.",
            "With 32 on 8 servers, its load is under 100% or under a server's",
            _kernel_is_enough,
            "*T* of tar and untar lacks the transfers, and the kernel's load includes "
            "each program's first page faults and its end, which the thesis leaves "
            "out.",
            instead="The kernel does limit another workload.",
        ),
    ),
    left_out="nginx (8.3.3), since Skerry has no sockets and replays no traces.",
)
