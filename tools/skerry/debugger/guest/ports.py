# SPDX-License-Identifier: GPL-2.0-or-later
"""What each port of a stream accelerator is linked to (accel/support/state.h)."""

from ..wording import word
from .system import System, Vpe


def port_mode(system: System, vpe: Vpe, number: int) -> str:
    """Of a stream accelerator, which until its start knows only its StreamSetup."""
    layouts, sasm = system.layouts, vpe.module.sasm
    mode = sasm.ports[number].mode
    if sasm.phase == layouts["SASM_SETUP"]:
        mode = vpe.value("StreamSetup", layouts["STREAM_SETUP"]).modes[number]
    return word(layouts, "PortMode", mode, "PORT_")


def is_assisted(system: System, vpe: Vpe) -> bool:
    return port_mode(system, vpe, system.layouts["PORT_INPUT"]) == "assisted"
