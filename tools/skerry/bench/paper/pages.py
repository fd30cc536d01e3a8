# SPDX-License-Identifier: GPL-2.0-or-later
"""TLB misses of a DTU, and page faults, on PE types B and C (thesis 5.13.4)."""

from collections.abc import Callable, Iterator
from functools import partial

from ...result import Result
from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab, by_vpe

TYPES = ("B", "C")
MISS_PAGES = 16
FAULT_PAGES = 64
MEMORIES = ("anonymous", "file")
MAPPING_PAGES = (1, 4, FAULT_PAGES)

Reader = Callable[[Result, str], Iterator[Record]]


def _run(lab: Lab, pe_type: str, read: Reader) -> Iterator[Record]:
    result = seeded.run(f"./page-costs {pe_type}", lab.programs / "paper/page-costs")
    return read(result, pe_type)


def _runs(read: Reader, lab: Lab) -> list[Run]:
    return [partial(_run, lab, pe_type, read) for pe_type in TYPES]


def _misses(result: Result, pe_type: str) -> Iterator[Record]:
    for frames in ("scattered", "contiguous"):
        cold, warm = (
            partial(result.count, region=f"{frames} {each}")
            for each in ("cold", "warm")
        )
        instructions, commands = (
            (cold(counter) - warm(counter)) / MISS_PAGES
            for counter in ("instructions", "trapped_accesses")
        )
        yield {
            "type": pe_type,
            "frames": frames,
            "instructions": instructions,
            "commands": commands,
        }


def _only_c_needs_software(data: Data) -> Finding:
    on_b, on_c = data.numbers("instructions", frames="scattered")
    return Finding(on_b == 0 < on_c, f"{on_b:.0f} on B, {on_c:.0f} on C")


MISSES = Experiment(
    name="tlb-misses",
    section="5.13.4",
    title="TLB misses",
    method=f"""
        A DTU reads 8 bytes from each of {MISS_PAGES} mapped pages, twice. The figures
        are what the first pass costs more, for each page. Type B is a request
        accelerator, whose memory a core reads. On type C the program sends from its own
        pages, and the VMA answers one miss for all frames that follow each other.
    """,
    columns={
        "type": "PE type",
        "frames": "Frames",
        "instructions": "Instructions for each page",
        "commands": "DTU commands for each page",
    },
    runs=partial(_runs, _misses),
    panels=(Panel("type", "instructions", "frames"),),
    tables=(Table(("type", "frames"), ("instructions", "commands")),),
    trends=(
        Trend(
            "Type B's DTU walks the tables itself, in 63 ns. Type C interrupts its "
            "core, whose VMA needs about 150 ns.",
            "Instructions on C only",
            _only_c_needs_software,
        ),
    ),
    left_out="""
        the time of the hardware's walk, and the wait for the core's pipeline to drain,
        which is most of a miss on the thesis's type C.
    """,
)


def _faults(result: Result, pe_type: str) -> Iterator[Record]:
    for memory in MEMORIES:
        for pages in MAPPING_PAGES:
            region = f"{memory} {pages}"
            instructions = by_vpe(result, "instructions", region)
            yield {
                "type": pe_type,
                "mappings": region,
                "faults": result.count("page_faults", region=region),
                "instructions": instructions.total() / FAULT_PAGES,
                "program": instructions["page-costs"] / FAULT_PAGES,
                "pager": instructions["pager"] / FAULT_PAGES,
                "kernel": instructions["kernel"] / FAULT_PAGES,
                "files": instructions["fs"] / FAULT_PAGES,
            }


def _on_c(data: Data, column: str, mappings: str) -> float:
    return data.number(column, type="C", mappings=mappings)


def _kernel_and_pager_do_most(data: Data) -> Finding:
    kernel, pager, total = (
        _on_c(data, part, "anonymous 1") for part in ("kernel", "pager", "instructions")
    )
    share = (kernel + pager) / total
    return Finding(share > 0.5, f"{share:.0%}")


def _types_are_alike(data: Data) -> Finding:
    on_b, on_c = data.numbers("instructions", mappings="anonymous 1")
    return Finding(abs(on_b / on_c - 1) <= 0.1, f"B takes {on_b / on_c:.2f} times C")


def _in_fours(data: Data, column: str) -> float:
    """Only anonymous pages come four to a fault."""
    return _on_c(data, column, "anonymous 4") / _on_c(data, column, "anonymous 1")


def _kernel_saves(data: Data) -> Finding:
    ratio = _in_fours(data, "kernel")
    return Finding(ratio <= 0.5, f"{ratio:.2f} times")


def _pager_saves_nothing(data: Data) -> Finding:
    ratio = _in_fours(data, "pager")
    return Finding(ratio >= 0.8, f"{ratio:.2f} times")


PARTS = ("program", "pager", "kernel", "files")

FAULTS = Experiment(
    name="faults",
    section="5.13.4",
    title="Page faults",
    method=f"""
        A write to each of {FAULT_PAGES} new pages, which are anonymous or a private
        copy of a file. The pager chooses how many pages a fault maps, so they lie in
        separate mappings of 1, 4 or {FAULT_PAGES} pages. On type B a core writes them
        through the accelerator's DTU, and that counts as the program. Instructions are
        for each page, and the table is for type C.
    """,
    columns={
        "type": "PE type",
        "mappings": "Memory, and pages in a mapping",
        "faults": "Faults",
        "instructions": "Instructions",
        "program": "Program and VMA",
        "pager": "Pager",
        "kernel": "Kernel",
        "files": "File server",
    },
    runs=partial(_runs, _faults),
    panels=tuple(
        Panel(
            "mappings",
            PARTS,
            where={"type": pe_type},
            title=f"Type {pe_type}",
            y_label="Instructions for each page",
        )
        for pe_type in TYPES
    ),
    tables=(
        Table(("mappings",), ("faults", "instructions", *PARTS), where={"type": "C"}),
    ),
    trends=(
        Trend(
            "The kernel and the pager take most of a fault.",
            "Over half, for single anonymous pages",
            _kernel_and_pager_do_most,
        ),
        Trend("Types B and C\\* are alike.", "Within 10%, likewise", _types_are_alike),
        Trend(
            "With 4 pages at once, the kernel needs much less for each.",
            "At most half, for anonymous pages",
            _kernel_saves,
        ),
        Trend(
            "The pager needs about as much for each as before.",
            "At least 0.8 times, likewise",
            _pager_saves_nothing,
            "There its time goes into clearing and copying. Here that is one DTU "
            "command for any number of pages.",
            instead="Mapping several pages at once saves work in the pager too.",
        ),
    ),
)
