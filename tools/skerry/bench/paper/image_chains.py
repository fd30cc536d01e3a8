# SPDX-License-Identifier: GPL-2.0-or-later
"""One to four image chains at once, each on PEs of its own (thesis 8.5)."""

from collections.abc import Iterator
from functools import partial

from .. import chains
from ..chains import IMAGE_CHAIN, LINK_DELAYS, TILE_SIZE, Case
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab
from .stream_chains import COST_COLUMNS, cost_record

COPIES = (1, 2, 3, 4)
VARIANTS = ("assisted", "direct")


def image_size(lab: Lab) -> int:
    return 8 * TILE_SIZE if lab.cut_down else chains.INPUT_SIZE


def _run(lab: Lab, link: str) -> Iterator[Record]:
    counts = COPIES[-1:] if lab.cut_down else COPIES
    cases = [Case(IMAGE_CHAIN, each, copies) for each in VARIANTS for copies in counts]
    board = chains.board_for(IMAGE_CHAIN, link, max(COPIES))
    board["pe.small.endpoints"] = 64  # the driver has two for each accelerator
    costs = chains.run_cases(lab.programs, cases, board, image_size(lab))
    for case, cost in zip(cases, costs, strict=True):
        yield {
            "link": link,
            "variant": case.variant,
            "chains": case.copies,
            **cost_record(cost),
        }


def _runs(lab: Lab) -> list[Run]:
    return [
        partial(_run, lab, link) for link in (["PCIe"] if lab.cut_down else LINK_DELAYS)
    ]


def _slowdown(data: Data, link: str, variant: str) -> float:
    one, *_, four = data.numbers("time", link=link, variant=variant)
    return four / one


def _direct_is_flat(data: Data) -> Finding:
    worst = max(_slowdown(data, link, "direct") for link in LINK_DELAYS)
    return Finding(worst <= 1.05, f"At most {worst:.2f} times")


def _assisted_over_direct(data: Data, link: str) -> list[float]:
    assisted, direct = (data.numbers("time", link=link, variant=v) for v in VARIANTS)
    return [a / b for a, b in zip(assisted, direct, strict=True)]


def _slightly_slower_on_chip(data: Data) -> Finding:
    slowdown = _slowdown(data, "on-chip", "assisted")
    return Finding(1.02 <= slowdown <= 1.5, f"{slowdown:.2f} times")


def _far_slower_over_pcie(data: Data) -> Finding:
    one, *_, four = ratios = _assisted_over_direct(data, "PCIe")
    agrees = one > 1 and ratios == sorted(ratios) and four >= 3
    return Finding(agrees, f"{one:.2f} times with 1, {four:.2f} with 4")


def _loads(data: Data, variant: str) -> tuple[list[float], str]:
    near, far = loads = data.numbers("load", variant=variant, chains=max(COPIES))
    return loads, f"{near:.2g}% on chip, {far:.2g}% over PCIe"


def _assisted_fills_a_core(data: Data) -> Finding:
    loads, text = _loads(data, "assisted")
    return Finding(min(loads) >= 90, text)


def _direct_leaves_the_cores(data: Data) -> Finding:
    loads, text = _loads(data, "direct")
    return Finding(max(loads) <= 5, text)


EXPERIMENT = Experiment(
    name="images",
    section="8.5",
    title="Image chains side by side",
    method="""
        Each of 1 to 4 chains `fft | mul | ifft` has three PEs of its own, and takes 4
        MiB from a file into a file. One core drives all assisted chains. PCIe is a
        delay of 500 ns between the accelerators and the rest. A tile costs what it does
        in the thesis, but has 8 KiB and not 2 KiB, so there are a quarter as many.
        Checks, start-up and load are as for [the other
        chains](chains.md).
    """,
    columns={
        "link": "Link",
        "variant": "Variant",
        "chains": "Chains",
        **COST_COLUMNS,
    },
    runs=_runs,
    panels=tuple(
        Panel("chains", y, "variant", {"link": link}, link)
        for link in LINK_DELAYS
        for y in ("time", "load")
    ),
    tables=tuple(
        Table(("link", "variant"), (value,), "chains")
        for value in ("time", "instructions")
    ),
    trends=(
        Trend(
            "Autonomous chains take the same time however many there are.",
            "4 within 5% of 1, on both links",
            _direct_is_flat,
        ),
        Trend(
            "On chip, assisted ones fall slightly behind as their number grows.",
            "4 take 1.02 to 1.5 times as long as 1",
            _slightly_slower_on_chip,
            "Transfers take no time, so the driver has time to spare for all four.",
            instead="On chip, assisted chains keep up.",
        ),
        Trend(
            "Over PCIe even one is slower, and four take 4.7 times as long.",
            "Assisted over direct is above 1, and grows to at least 3",
            _far_slower_over_pcie,
        ),
        Trend(
            "They fill the core, from 4 chains on chip and from 2 over PCIe.",
            "A load of 90% with 4",
            _assisted_fills_a_core,
            "The load counts instructions only. On chip, transfers take no time and "
            "there are a quarter as many tiles. Over PCIe the driver is the "
            "bottleneck as in the thesis, but it is stalled in the DTU, for three "
            "round trips of 1 µs for each tile and stage.",
            instead="The assisted driver does not fill its core.",
        ),
        Trend(
            "Autonomous ones leave the cores almost idle.",
            "At most 5% with 4",
            _direct_leaves_the_cores,
        ),
    ),
)
