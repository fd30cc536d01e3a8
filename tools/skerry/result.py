# SPDX-License-Identifier: GPL-2.0-or-later
"""What a line of a `Machine` gives, and the exceptions that explain a failure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from .errors import SkerryError

# Of each stream, a message quotes the end.
MOST_QUOTED = 2000


def _decoded(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


@dataclass(frozen=True)
class Result:
    """How a line has ended."""

    line: str
    status: int
    stdout: bytes
    stderr: bytes
    report: str = ""  # what Skerry itself has to say, such as backtraces
    # "run" and "regions" as in the file of --stats, for this line alone
    stats: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def text(self) -> str:
        """Standard output as UTF-8, with escapes for the bytes that are not."""
        return _decoded(self.stdout)

    def check(self) -> Self:
        """Raise StatusError unless the status is 0."""
        if self.status != 0:
            raise StatusError(f"status {self.status} from: {self.line}", self)
        return self

    def count(
        self, counter: str, *, vpe: str | None = None, region: str | None = None
    ) -> int:
        """A counter of the whole machine, or of the VPEs with this name."""
        if not self.stats:
            raise SkerryError("a line that has not ended has no counts")
        span = self.stats["run"]
        if region is not None:
            span = _choose("region", region, self.stats["regions"])
        if vpe is None:
            clock = {name: span[name] for name in ("time_ns", "idle_ns")}
            values = [_choose("counter", counter, span["total"] | clock)]
        else:
            _choose("counter of a VPE", counter, span["total"])
            _choose("VPE", vpe, {each["name"]: each for each in span["vpes"]})
            values = [each[counter] for each in span["vpes"] if each["name"] == vpe]
        if None in values:
            raise SkerryError(f"only a machine with a seed counts {counter}")
        return int(sum(values))


def _choose(noun: str, name: str, choices: Mapping[str, Any]) -> Any:
    if name not in choices:
        known = f"; there are {', '.join(choices)}" if choices else ""
        raise SkerryError(f'the line has no {noun} "{name}"{known}')
    return choices[name]


class _LineError(SkerryError):
    """Its text has the cause, Skerry's report, and the end of the line's output."""

    def __init__(self, cause: str, result: Result) -> None:
        super().__init__(cause, result)
        self.result = result

    def __str__(self) -> str:
        parts = [self.args[0], self.result.report]
        streams = {"output": self.result.stdout, "error": self.result.stderr}
        for name, data in streams.items():
            if data:
                cut = "..." if len(data) > MOST_QUOTED else ""
                text = (cut + _decoded(data[-MOST_QUOTED:])).splitlines()
                parts.append("\n  ".join([f"standard {name}:", *text]))
        return "\n".join(filter(None, parts))


class StatusError(_LineError):
    """`Result.check` has found a status other than 0."""


class MachineError(_LineError):
    """The machine has ended in the middle of a call. `result` has what there was."""


class TimedOutError(MachineError):
    """A call took too long, and the machine was powered off."""
