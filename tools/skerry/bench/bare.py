# SPDX-License-Identifier: GPL-2.0-or-later
"""The limit of a round trip: two cores that exchange messages with no system."""

from pathlib import Path

from ..building import build
from .probes import seconds_per_unit


def bare_round_trip(programs: Path, milliseconds: int) -> float:
    """Seconds for one, by tests/bench/bare_cores.c, which knows this board."""
    return seconds_per_unit(
        [
            build.Products(programs.parent.parent).path("qemu"),
            *("-M", "skerry", "-nodefaults", "-display", "none"),
            *("-kernel", programs / "bare-cores", "-append", str(milliseconds)),
            *("-device", "skerry-pes,name=bare,kind=spm,count=2"),
            *("-device", "skerry-host-port"),
        ]
    )
