# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns the frames of a stack into lines of text, short even for a deep recursion."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .elf_code import Code, Source
from .unwind import Frame

LONGEST_CYCLE = 8
FEWEST_ROUNDS = 4

# What is shown of a stack that is still long once its cycles are cut
INNERMOST = 24
OUTERMOST = 8

UNKNOWN = Source(None, None)


class _Gap(NamedTuple):
    frames: Sequence[Frame]
    cycle: int = 0  # the frames before it that it repeats, if it does


def _repeats(frames: Sequence[Frame], start: int, cycle: int) -> int:
    """How many frames after the first round make up further whole rounds."""
    end = start + cycle
    while end < len(frames) and frames[end].address == frames[end - cycle].address:
        end += 1
    return (end - start) // cycle * cycle - cycle


def _without_cycles(frames: Sequence[Frame], most: int) -> Iterator[Frame | _Gap]:
    """After `most` items, only the outermost frames are left in."""
    at = 0
    while at < len(frames) and most > 0:
        for cycle in range(1, LONGEST_CYCLE + 1):
            if (count := _repeats(frames, at, cycle)) >= (FEWEST_ROUNDS - 1) * cycle:
                yield from frames[at : at + cycle]
                yield _Gap(frames[at + cycle : at + cycle + count], cycle)
                at, most = at + cycle + count, most - cycle
                break
        else:
            yield frames[at]
            at, most = at + 1, most - 1
    if len(frames) - at > OUTERMOST + 1:
        yield _Gap(frames[at:-OUTERMOST])
        at = len(frames) - OUTERMOST
    yield from frames[at:]


def _describe_gap(gap: _Gap) -> str:
    if size := sum(frame.leap for frame in gap.frames):
        return f"... and so on, through more than {size >> 10} KiB of stack"
    if not gap.cycle:
        return f"... {len(gap.frames)} more calls"
    what = "the call above" if gap.cycle == 1 else f"the {gap.cycle} calls above"
    return f"... {what}, {len(gap.frames) // gap.cycle} more times"


def _describe_frame(frame: Frame, source: Source, is_inlined: bool) -> str:
    text = f"{frame.address:#x} in {source.function or '??'}"
    if source.line:
        line = Path(os.path.normpath(source.line))
        here = Path.cwd()
        text += f" at {line.relative_to(here) if line.is_relative_to(here) else line}"
    return text + " (inlined)" * is_inlined + " (a guess)" * frame.is_guess


def _lines(
    items: Sequence[Frame | _Gap], files: Sequence[Code]
) -> Iterator[tuple[str | None, str]]:
    """Each with the name of its function."""
    addresses = {item.instruction for item in items if isinstance(item, Frame)}
    known: dict[int, list[Source]] = {}
    for file in files:
        if own := [address for address in addresses if address in file]:
            known |= file.sources(own)
    for item in items:
        if isinstance(item, _Gap):
            yield None, _describe_gap(item)
            continue
        if item.leap:
            yield None, _describe_gap(_Gap([item]))
        sources = known.get(item.instruction) or [UNKNOWN]
        for number, source in enumerate(sources, 1):
            yield source.function, _describe_frame(item, source, number < len(sources))


def describe_frames(
    frames: Sequence[Frame], files: Sequence[Code], messenger: str | None = None
) -> list[str]:
    """Down to `main`. The function `messenger` and all within it are left out."""
    lines = list(_lines(list(_without_cycles(frames, INNERMOST)), files))
    names = [name for name, _ in lines]
    start = names.index(messenger) + 1 if messenger and messenger in names else 0
    end = len(names) - (names[::-1].index("main") if "main" in names else 0)
    return [text for _, text in lines[start:end]]
