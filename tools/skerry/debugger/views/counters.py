# SPDX-License-Identifier: GPL-2.0-or-later
"""The performance counters in a VPE's DTU."""

from ..guest.system import System, Vpe
from ..wording import table


def describe_counters(system: System, vpe: Vpe) -> list[str]:
    if not system.probe.ask("describe")["counters"]:
        return ["The board has no performance counters."]
    if not vpe.dtu:
        return [f"{vpe} has no DTU."]
    counting = vpe.dtu.counting
    rows = [
        (
            name,
            getattr(counting.own, name),
            getattr(counting.total, name)
            if counting.is_watched or not name.endswith("instructions")
            else "-",
        )
        for name in system.layouts.type("PerfCounters")["fields"]
    ]
    state = "running" if counting.is_running else "stopped"
    return table(("COUNTER", f"OWN ({state})", "TOTAL"), rows)
