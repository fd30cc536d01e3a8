# SPDX-License-Identifier: GPL-2.0-or-later
"""32 MiB through files: by extent size (thesis 4.8.2) and by PE type (5.13.3)."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from ...errors import SkerryError
from ...result import Result
from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import CORE_BOARDS, Lab

FILE_BLOCKS = 8192
EXTENT_BLOCKS = (1, 2, 4, 8, 16, 32, 64, 128)
OPERATIONS = ("read", "write", "copy")

# Two files fit even if every other block is taken.
VOLUME = "140MiB"


def _costs(result: Result, operation: str) -> Record:
    return {
        "operation": operation,
        "instructions": result.count("instructions", region=operation) / 1e6,
        "messages": result.count("messages_sent", region=operation),
    }


def _fragmented(lab: Lab, blocks: int) -> Iterator[Record]:
    result = seeded.run(
        f"./move-data files {blocks}",
        lab.programs / "paper/move-data",
        board="spm",
        settings={"files.home": VOLUME},
    )
    # A read asks once for each extent, and a few times more to open and close.
    for read in ("read", "check"):
        requests = result.count("messages_sent", vpe="move-data", region=read)
        if not 0.9 < requests / (FILE_BLOCKS / blocks) < 1.2:
            raise SkerryError(
                f"{blocks}-block extents took {requests} requests to read"
            )
    for operation in OPERATIONS:
        yield {"blocks": blocks, **_costs(result, operation)}


def _fragmented_runs(lab: Lab) -> list[Run]:
    sizes = EXTENT_BLOCKS[-1:] if lab.cut_down else EXTENT_BLOCKS
    return [partial(_fragmented, lab, blocks) for blocks in sizes]


def _by_operation(data: Data, blocks: int) -> tuple[list[float], str]:
    """How many times the cost with the largest extents each takes, and in words."""
    ratios = [
        data.number("instructions", operation=operation, blocks=blocks)
        / data.number("instructions", operation=operation, blocks=EXTENT_BLOCKS[-1])
        for operation in OPERATIONS
    ]
    words = (f"{name} {x:.1f}" for name, x in zip(OPERATIONS, ratios, strict=True))
    return ratios, ", ".join(words)


def _falls(data: Data) -> Finding:
    falls = all(
        smaller > larger
        for operation in OPERATIONS
        for smaller, larger in pairwise(
            data.numbers("instructions", operation=operation)
        )
    )
    return Finding(falls, f"1 block against 128: {_by_operation(data, 1)[1]} times")


def _levels_off(data: Data) -> Finding:
    ratios, words = _by_operation(data, 16)
    return Finding(max(ratios) <= 1.25, f"{words} times")


FRAGMENTATION = Experiment(
    name="fragmentation",
    section="4.8.2",
    title="File fragmentation",
    method="""
        A program on a scratchpad core writes, reads and copies a file of 32 MiB, 8 KiB
        at a time. Before that it fills the volume with two files in turns and removes
        one, so that the free blocks lie in runs of the size shown. The instructions are
        those of all cores.
    """,
    columns={
        "blocks": "Blocks of 4 KiB in an extent",
        "operation": "Operation",
        "instructions": "Million instructions",
        "messages": "Messages",
    },
    runs=_fragmented_runs,
    panels=(
        Panel("blocks", "instructions", "operation", log_x=True, log_y=True),
        Panel("blocks", "messages", "operation", log_x=True, log_y=True),
    ),
    tables=(Table(("operation",), ("instructions",), across="blocks"),),
    trends=(
        Trend("Larger extents are faster.", "Each doubling costs less", _falls),
        Trend(
            "The gain levels off at 16 blocks.",
            "16 blocks within 25% of 128",
            _levels_off,
            "The thesis's floor is the time of the transfers, which are no "
            "instructions. Without it, the work for each extent shows for longer.",
            instead="Extents beyond 16 blocks still gain.",
        ),
    ),
)


def _on_type(lab: Lab, pe_type: str) -> Iterator[Record]:
    result = seeded.run(
        "./move-data files && ./move-data pipe",
        lab.programs / "paper/move-data",
        board=CORE_BOARDS[pe_type],
    )
    for operation in (*OPERATIONS, "pipe"):
        yield {"type": pe_type, **_costs(result, operation)}


def _type_runs(lab: Lab) -> list[Run]:
    types = ["C"] if lab.cut_down else CORE_BOARDS
    return [partial(_on_type, lab, pe_type) for pe_type in types]


def _alike(operations: tuple[str, ...], data: Data) -> Finding:
    ratios = [
        data.number("instructions", operation=operation, type="C")
        / data.number("instructions", operation=operation, type="A")
        for operation in operations
    ]
    worst = max(ratios, key=lambda ratio: abs(ratio - 1))
    return Finding(abs(worst - 1) <= 0.1, f"C is up to {abs(worst - 1):.1%} from A")


PE_TYPES = Experiment(
    name="pe-types",
    section="5.13.3",
    title="Files and pipes on each type of PE",
    method="""
        32 MiB are [written, read and copied](fragmentation.md) in an unfragmented file,
        and go through a pipe between two VPEs, with all user cores of one type. With no
        caches, only the software can differ.
    """,
    columns={
        "operation": "Operation",
        "type": "PE type",
        "instructions": "Million instructions",
        "messages": "Messages",
    },
    runs=_type_runs,
    panels=(Panel("operation", "instructions", "type"),),
    tables=(Table(("type",), ("instructions",), across="operation"),),
    trends=(
        Trend(
            "Files take about as long on each type.",
            "Within 10%",
            partial(_alike, OPERATIONS),
        ),
        Trend("So does a pipe.", "Within 10%", partial(_alike, ("pipe",))),
    ),
    left_out="type B, and the overlap of two PEs' accesses to the DRAM.",
)
