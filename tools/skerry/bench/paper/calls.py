# SPDX-License-Identifier: GPL-2.0-or-later
"""System calls and round trips, on both kinds of x86 PE (thesis 3.7.2, 5.13.2)."""

from collections.abc import Iterator
from functools import partial

from .. import seeded
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import CORE_BOARDS, Lab

TIMES = 1000


def _run(lab: Lab, pe_type: str) -> Iterator[Record]:
    result = seeded.run(
        f"serve echo ./echo-server & with echo ./calls {TIMES}",
        lab.programs / "echo-server",
        lab.programs / "paper/calls",
        board=CORE_BOARDS[pe_type],
    )
    for operation in ("system call", "round trip"):
        count = partial(result.count, region=operation)
        total, caller = count("instructions"), count("instructions", vpe="calls")
        yield {
            "operation": operation,
            "type": pe_type,
            "caller": round(caller / TIMES),
            "callee": round((total - caller) / TIMES),
            "instructions": round(total / TIMES),
            "messages": round(count("messages_sent") / TIMES),
            "commands": round(count("trapped_accesses") / TIMES),
        }


def _runs(lab: Lab) -> list[Run]:
    return [partial(_run, lab, pe_type) for pe_type in CORE_BOARDS]


def _is_a_message(data: Data) -> Finding:
    call, trip = data.numbers("messages", type="A")
    return Finding(call == trip == 2, f"{call:.0f} and {trip:.0f}")


def _costs_the_same(data: Data) -> Finding:
    call, trip = data.numbers("instructions", type="A")
    text = f"{trip / call:.2f} times a system call's instructions"
    return Finding(abs(trip / call - 1) <= 0.1, text)


def _caller_does_more(data: Data) -> Finding:
    call = data.where(operation="system call", type="A")
    share = call.number("caller") / call.number("instructions")
    return Finding(share > 0.5, f"{share:.0%} in the caller")


def _type_is_no_matter(data: Data) -> Finding:
    on_a, on_c = data.numbers("instructions", operation="system call")
    return Finding(abs(on_c / on_a - 1) <= 0.1, f"C takes {on_c / on_a:.2f} times A")


EXPERIMENT = Experiment(
    name="calls",
    section="3.7.2, 5.13.2",
    title="System calls and messages",
    method=f"""
        The mean of {TIMES:,} empty system calls, and of as many round trips of 8 bytes
        to a server on another core. All user cores are of one type: A has a
        scratchpad, and C is paged. With no caches, only their software can differ.
    """,
    columns={
        "operation": "Operation",
        "type": "PE type",
        "caller": "Caller",
        "callee": "Kernel or server",
        "instructions": "Instructions",
        "messages": "Messages",
        "commands": "DTU commands",
    },
    runs=_runs,
    panels=tuple(
        Panel(
            "operation",
            ("caller", "callee"),
            where={"type": pe_type},
            title=f"Type {pe_type}",
            y_label="Instructions",
        )
        for pe_type in CORE_BOARDS
    ),
    tables=(
        Table(
            ("operation", "type"),
            ("instructions", "caller", "callee", "messages", "commands"),
        ),
    ),
    trends=(
        Trend(
            "A system call works as a round trip to any VPE does.",
            "Two messages each",
            _is_a_message,
        ),
        Trend(
            "A round trip (349 cycles) costs what a system call does (351).",
            "Within 10%",
            _costs_the_same,
            "The library's general call does more than its system call, and our "
            "round trip carries a word that is checked. The thesis's is empty.",
            instead="A round trip does not cost what a system call does.",
        ),
        Trend(
            "The caller has more of a system call (154 cycles) than the kernel (111).",
            "Over half in the caller",
            _caller_does_more,
            "Our caller issues one fused command, with no separate send and fetch.",
            instead="Most of a system call is in the kernel.",
        ),
        Trend(
            "Type C matches A, once the DTU's registers bypass the caches (C\\*).",
            "Within 10%",
            _type_is_no_matter,
        ),
    ),
    left_out="""
        type B, which here has only accelerators and no x86 core; and type C with
        registers behind the caches, where an access takes 40 to 50 cycles.
    """,
)
