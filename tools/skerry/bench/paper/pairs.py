# SPDX-License-Identifier: GPL-2.0-or-later
"""Two programs and a pipe, on fewer and fewer cores (thesis 7.7.3)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab, paged_group

SIZES = (512, 1024, 2048, 4096)  # KiB
LARGEST = SIZES[-1]
COMPUTING = ("rand|wc", "rand|sink", "cat|wc")
IDLE = "cat|sink"
PAIRS = (*COMPUTING, IDLE)


class Layout(NamedTuple):
    name: str
    cores: int  # of the group "work", where the two programs run
    server_cores: int  # with none, the servers run there too


OWN = Layout("5 cores", 2, 3)
SERVERS = Layout("3 cores", 2, 1)
TWO = Layout("2 cores", 2, 0)
ONE = Layout("1 core", 1, 0)
LAYOUTS = [OWN, SERVERS, TWO, ONE]


def _run(lab: Lab, layout: Layout) -> Iterator[Record]:
    sizes = SIZES[:1] if lab.cut_down else SIZES
    group = "servers" if layout.server_cores else "work"
    result = seeded.run(
        f"./pipe-pairs work {' '.join(map(str, sizes))}",
        lab.programs / "paper/pipe-pairs",
        settings=paged_group("work", layout.cores)
        | paged_group("servers", layout.server_cores),
        manifest_lines=[
            f'program.{server}.pe = "{group}"' for server in ("fs", "pager", "pipe")
        ],
    )
    for pair in PAIRS:
        for size in sizes:
            count = partial(result.count, region=f"{pair} {size}")
            total = count("instructions")
            yield {
                "cores": layout.name,
                "pair": pair,
                "size": size,
                "instructions": total / 1e6,
                "kernel": 100 * count("instructions", vpe="kernel") / total,
                "switches": count("switches"),
            }


def _runs(lab: Lab) -> list[Run]:
    layouts = [TWO] if lab.cut_down else LAYOUTS
    return [partial(_run, lab, layout) for layout in layouts]


def _of(data: Data, column: str, layout: Layout, pair: str) -> float:
    return data.number(column, cores=layout.name, pair=pair, size=LARGEST)


def _added(data: Data, layout: Layout, pair: str) -> float:
    own, shared = (_of(data, "instructions", each, pair) for each in (OWN, layout))
    return shared / own - 1


def _servers_can_share(data: Data) -> Finding:
    worst = max(_added(data, SERVERS, pair) for pair in PAIRS)
    return Finding(worst <= 0.05, f"Up to {worst:.1%} more")


def _idle_pair_suffers_most(data: Data) -> Finding:
    idle = _added(data, TWO, IDLE)
    others = [_added(data, TWO, pair) for pair in COMPUTING]
    words = f"{idle:.0%} more, the others {min(others):.1%} to {max(others):.1%}"
    return Finding(min(others) > 0 and idle >= 2 * max(others), words)


def _load(data: Data, layout: Layout) -> float:
    """The kernel's mean share, for the pairs that compute."""
    return sum(_of(data, "kernel", layout, pair) for pair in COMPUTING) / len(COMPUTING)


def _kernel_is_idle(data: Data) -> Finding:
    own, servers = _load(data, OWN), _load(data, SERVERS)
    return Finding(max(own, servers) < 1, f"{own:.2f}% and {servers:.2f}%")


def _two_cores_load_it(data: Data) -> Finding:
    load = _load(data, TWO)
    return Finding(load >= 2 * _load(data, SERVERS), f"{load:.2f}%")


def _one_core_relieves_it(data: Data) -> Finding:
    """Two cores may halve the time, and so double the kernel's share of it."""
    one, two = _load(data, ONE), _load(data, TWO)
    agrees = None if two <= one < 2 * two else one < two
    return Finding(agrees, f"{one:.2f}%, against {two:.2f}% to {2 * two:.2f}%")


def _little_data_loads_it(data: Data) -> Finding:
    ratios = []
    for layout in LAYOUTS:
        small, *_, large = data.numbers("kernel", cores=layout.name, pair=IDLE)
        ratios.append(small / large)
    return Finding(min(ratios) >= 1.1, ", ".join(f"{each:.2f}" for each in ratios))


EXPERIMENT = Experiment(
    name="pairs",
    section="7.7.3",
    title="Programs that communicate on shared cores",
    method="""
        `rand` makes random bytes and `cat` reads a file. `wc` counts words and `sink`
        only checks a sample. Each pair passes 0.5 to 4 MiB through a pipe, whose ring
        is smaller than the thesis's 512 KiB. With 5 cores, the two programs and the
        file server, pipe server and pager have one each. With 3, those servers share
        one. With 2 and 1, all five share. The programs' parent and the other servers
        run elsewhere. The table is for 4 MiB, and so are all tests but the last.
    """,
    columns={
        "cores": "Cores for the five VPEs",
        "pair": "Pair",
        "size": "Data (KiB)",
        "instructions": "Million instructions",
        "kernel": "Instructions in the kernel (%)",
        "switches": "Switches",
    },
    runs=_runs,
    panels=(
        Panel("pair", "instructions", "cores", {"size": LARGEST}, "4 MiB", log_y=True),
        Panel("pair", "switches", "cores", {"size": LARGEST}, "4 MiB"),
        *(
            Panel("size", "kernel", "cores", {"pair": pair}, pair, log_x=True)
            for pair in (PAIRS[0], IDLE)
        ),
    ),
    tables=(Table(("pair",), ("instructions",), "cores", {"size": LARGEST}),),
    trends=(
        Trend(
            "Servers that share a core cost almost nothing.",
            "At most 5% more instructions on 3 cores than on 5",
            _servers_can_share,
        ),
        Trend(
            "On 2 cores the pairs slow down, and cat|sink is the worst case.",
            "All take more instructions, and it gains at least twice the percentage",
            _idle_pair_suffers_most,
        ),
        Trend(
            "With pairs that compute, the kernel is barely used on 5 and 3 cores.",
            "Its mean share is under 1%",
            _kernel_is_idle,
        ),
        Trend(
            "Its load is much higher on 2 cores.",
            "At least twice its share on 3 cores",
            _two_cores_load_it,
        ),
        Trend(
            "It falls again on 1 core.",
            "Less than its share of the time on 2, which is 1 to 2 times that of the "
            "instructions",
            _one_core_relieves_it,
            "Each `write` calls the pipe server, which on one core always takes "
            "switches. The thesis's clients call it once for 128 KiB.",
            "It depends on how much the two cores overlap.",
            instead="One core does not relieve the kernel.",
        ),
        Trend(
            "With cat|sink it is highest for little data.",
            "At least 1.1 times as high with 0.5 MiB as with 4, on 5, 3, 2 and 1 cores",
            _little_data_loads_it,
            "Each `write` calls the pipe server, so on 2 cores and on 1 the switches "
            "grow with the data and outweigh the start.",
            instead="Little data does not always raise the kernel's share.",
        ),
    ),
    left_out="""
        run times, and the kernel's load as a share of them. The seeded cores take
        turns, so a second core saves no time.
    """,
)
