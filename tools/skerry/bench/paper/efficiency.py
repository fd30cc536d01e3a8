# SPDX-License-Identifier: GPL-2.0-or-later
"""Servers that share their PEs with each other or with applications (thesis 8.4)."""

from collections.abc import Iterator, Sequence
from functools import partial

from . import applications
from .applications import COMPUTING, PIPELINES, STANDALONE, Layout, Load, Point
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab

APART, TOGETHER, SHARED = "a PE each", "one PE", "the applications'"
CROWDS = (16, 32)
MOST = CROWDS[-1]

ONLY_UPPER_BOUNDS = "We have only upper bounds here."


def _record(lab: Lab, placement: str, load: Load) -> Record:
    name, count, servers = load.point
    alone = applications.on_their_own_pes(lab, name)[0]
    # The file servers, the pager, and perhaps the pipe server
    server_pes = {APART: servers + 1 + (name in PIPELINES), TOGETHER: 1, SHARED: 0}
    pes = count + 1 + server_pes[placement]
    return {
        "workload": name,
        "kind": "pipeline" if name in PIPELINES else "standalone",
        "placement": placement,
        "applications": count,
        "instances": load.point.instances,
        "at_once": load.at_once,
        "pes": pes,
        "switches": round(load.each("switches")),
        "kernel": 100 * load.services["kernel"] / alone.path,
        "time": load.least_time / alone.path,
        "parallel": load.best_efficiency(alone),
        "system": load.best_efficiency(alone) * count / pes,
    }


def _apart(lab: Lab, name: str) -> Iterator[Record]:
    """One instance, and each crowd with the number of file servers that suits it."""
    loads = applications.on_their_own_pes(lab, name)
    records = [_record(lab, APART, load) for load in loads]
    yield records[0]
    for count in CROWDS:
        if crowds := [each for each in records if each["applications"] == count]:
            yield max(crowds, key=lambda each: float(each["system"]))


def _together(lab: Lab) -> Iterator[Record]:
    names = applications.names(lab)
    points = [Point(name, applications.counts(lab, name)[0]) for name in names]
    for load in applications.measure(lab, Layout(1, 2), points):
        yield _record(lab, TOGETHER, load)


def _shared(lab: Lab, count: int) -> Iterator[Record]:
    names = [n for n in applications.names(lab) if count in applications.counts(lab, n)]
    points = [Point(name, count) for name in names]
    for load in applications.measure(lab, Layout(count, 0), points):
        yield _record(lab, SHARED, load)


def _runs(lab: Lab) -> list[Run]:
    counts = [2] if lab.cut_down else applications.APPLICATIONS
    return [
        *(partial(_apart, lab, name) for name in applications.names(lab)),
        *([] if lab.cut_down else [partial(_together, lab)]),
        *(partial(_shared, lab, count) for count in counts),
    ]


def _of(data: Data, column: str, names: Sequence[str]) -> dict[str, float]:
    return {name: data.number(column, workload=name) for name in names}


def _listed(figures: dict[str, float], form: str) -> str:
    return ", ".join(f"{name} {form.format(x)}" for name, x in figures.items())


def _one_server_pe_is_enough(data: Data) -> Finding:
    times = _of(data.where(placement=TOGETHER), "time", [*STANDALONE, *PIPELINES])
    worst = max(times, key=times.__getitem__)
    return Finding(
        times[worst] <= 1.1, f"At worst {times[worst]:.2f} times, for {worst}"
    )


def _alone_and_shared(data: Data, names: Sequence[str]) -> dict[str, float]:
    return _of(data.where(placement=SHARED, instances=1), "time", names)


def _slows_by(names: list[str], least: float, most: float, data: Data) -> Finding:
    times = _alone_and_shared(data, names)
    agrees = all(least <= each <= most for each in times.values())
    return Finding(agrees, _listed(times, "{:.2f}"))


def _crowd(data: Data, names: Sequence[str], count: int) -> dict[str, float]:
    return _of(data.where(placement=SHARED, applications=count), "parallel", names)


def _light_crowds_scale(data: Data) -> Finding:
    bounds = _crowd(data, [*COMPUTING, *PIPELINES], MOST)
    agrees = None if min(bounds.values()) >= 75 else False
    return Finding(agrees, _listed(bounds, "{:.0f}%"))


def _heavy_crowds_do_not(data: Data) -> Finding:
    names = [name for name in STANDALONE if name not in COMPUTING]
    bounds = _crowd(data, names, CROWDS[0])
    agrees = True if max(bounds.values()) < 50 else None
    return Finding(agrees, _listed(bounds, "{:.0f}%"))


def _preferences(data: Data) -> Finding:
    apart, shared = (
        _of(
            data.where(placement=each, applications=MOST),
            "system",
            [*STANDALONE, *PIPELINES],
        )
        for each in (APART, SHARED)
    )
    pipelines, standalone = (
        sum(shared[name] > apart[name] for name in names)
        for names in (PIPELINES, STANDALONE)
    )
    text = f"For {pipelines} of the pipelines and {standalone} of the others"
    return Finding(None, text)


def _most_are_efficient(data: Data) -> Finding:
    crowd = data.where(applications=MOST)
    names = [*STANDALONE, *PIPELINES]
    good = [name for name in names if max(crowd.numbers("system", workload=name)) > 75]
    agrees = None if len(good) > len(names) / 2 else False
    return Finding(agrees, f"{len(good)} of {len(names)}: {', '.join(good)}")


EXPERIMENT = Experiment(
    name="efficiency",
    section="8.4",
    title="Servers without PEs of their own",
    method="""
        The workloads, checks and bounds are those of [scalability](scalability.md). The
        servers have a PE each, or one for all, or none. Then there is one file server,
        and they move freely among the PEs to which the applications are pinned. The
        time is the least possible, as a multiple of *T*. Which VPE makes way for which
        depends on the seeded clock's order, and would differ on cores that work side by
        side. A busy server keeps its PE, so a crowd has few switches, and is limited by
        its one file server. The thesis's is limited by the kernel's switching, and has
        as many file servers as give the best figure.

        System efficiency is the parallel one, times the applications' share of the PEs.
        Those are the kernel's, and for "a PE each" the pager's, a pipeline's pipe
        server's, and those of as many file servers as give the best figure.
    """,
    columns={
        "workload": "Workload",
        "kind": "Kind",
        "placement": "The servers' PEs",
        "applications": "Applications",
        "instances": "Instances",
        "at_once": "Instances seen running at once",
        "pes": "PEs",
        "switches": "Switches for each instance",
        "kernel": "Kernel's load (%)",
        "time": "Time, as a multiple of T",
        "parallel": "Parallel efficiency at most (%)",
        "system": "System efficiency at most (%)",
    },
    runs=_runs,
    panels=tuple(
        Panel(x, y, series, {"kind": kind, **where}, title, log_x=True)
        for x, y, series, where, title in (
            ("workload", "time", "placement", {"instances": 1}, "One instance"),
            (
                "applications",
                "parallel",
                "workload",
                {"placement": SHARED},
                "Servers on the applications' PEs",
            ),
            (
                "workload",
                "system",
                "placement",
                {"applications": MOST},
                f"{MOST} applications",
            ),
        )
        for kind in ("standalone", "pipeline")
    ),
    tables=(
        Table(("workload",), ("parallel",), "applications", {"placement": SHARED}),
    ),
    trends=(
        Trend(
            "One PE for all servers costs a single instance almost nothing.",
            "At most 1.1 times",
            _one_server_pe_is_enough,
        ),
        Trend(
            "With none, shasum and sort lose almost nothing, and pipelines at most 6%.",
            "At most 1.06 times",
            partial(_slows_by, [*COMPUTING, *PIPELINES], 0, 1.06),
            "Our runs include each program's start, whose page faults take switches.",
            instead="Programs that mostly compute lose more.",
        ),
        Trend(
            "tar loses 17%, untar 12%, and LevelDB a little.",
            "At most 1.3 times",
            partial(_slows_by, ["tar", "untar", "leveldb"], 0, 1.3),
            "Each request costs two switches, as in the thesis. But there they stand "
            "beside long transfers, which take no time here.",
            instead="tar, untar or LevelDB lose more by sharing a PE.",
        ),
        Trend(
            "find and SQLite fall to 33% and 29%.",
            "Under 50%, so at least twice the time",
            partial(_slows_by, ["find", "sqlite"], 2, float("inf")),
            "They do slow down, but a switch costs only its instructions here, with "
            "no cache or TLB to fill again.",
            instead="find or SQLite lose less by sharing a PE.",
        ),
        Trend(
            "Many of shasum, sort or the pipelines scale well on shared PEs.",
            "An upper bound under 75% for 32 would rule it out",
            _light_crowds_scale,
            "A server's work is added to that of the application on whose PE it runs.",
            ONLY_UPPER_BOUNDS,
            instead="Crowds that mostly compute do not scale.",
        ),
        Trend(
            "The other five are unacceptable beyond 8 applications.",
            "The upper bound for 16 is under 50%",
            _heavy_crowds_do_not,
            why_open="It holds for those under 50%. For any other we have only the "
            "upper bound.",
        ),
        Trend(
            "Most pipelines are more efficient sharing, and most others are not.",
            "Where sharing has the higher upper bound, with 32",
            _preferences,
            why_open="Two upper bounds do not say which figure is higher.",
        ),
        Trend(
            "Most workloads have a system efficiency above 75%.",
            "Whose upper bound allows that, with 32",
            _most_are_efficient,
            "Transfers take no time, so the servers are busy for more of a run.",
            ONLY_UPPER_BOUNDS,
            instead="Most workloads are less efficient.",
        ),
    ),
)
