# SPDX-License-Identifier: GPL-2.0-or-later
"""What /proc says of a process on the host, such as the launcher or its QEMU."""

import re
from pathlib import Path


def children_of(pid: int) -> list[int]:
    """Those that its main thread has started, the oldest first."""
    return [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def only_child_of(pid: int) -> int:
    """Of `skerry run` it is QEMU, unless there is a recorder too."""
    (child,) = children_of(pid)
    return child


def _state_in(stat: Path) -> str:
    return stat.read_text().rpartition(") ")[2][0]


def state_of(pid: int) -> str:
    """The letter that `ps` shows: R runs, S sleeps, T is stopped."""
    return _state_in(Path(f"/proc/{pid}/stat"))


def thread_states_of(pid: int) -> list[str]:
    return [_state_in(stat) for stat in Path(f"/proc/{pid}/task").glob("*/stat")]


def memory_of(pid: int, field: str) -> int:
    """In bytes. VmRSS is what is resident, and VmHWM the peak of that."""
    status = Path(f"/proc/{pid}/status").read_text()
    (kibibytes,) = re.findall(rf"^{field}:\s*(\d+) kB", status, re.M)
    return int(kibibytes) << 10
