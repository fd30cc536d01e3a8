# SPDX-License-Identifier: GPL-2.0-or-later
"""One thing that a VPE waits for: what all kinds of wait have in common."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..guest.system import Vpe

KERNEL = 0  # among the ids of VPEs


@dataclass(frozen=True)
class Wait:
    text: str  # follows "waits for"
    on: tuple[int, ...] = ()  # any one of them can end it
    is_open: bool = False  # it can end without them, say by time or by the host
    is_for_end: bool = False  # of those VPEs, and so for no service of theirs


def wait_on(text: str, vpes: Iterable[Vpe], is_for_end: bool = False) -> Wait:
    return Wait(text, tuple(vpe.id for vpe in vpes), is_for_end=is_for_end)
