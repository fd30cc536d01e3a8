# SPDX-License-Identifier: GPL-2.0-or-later
"""Copies into the SDK what sdk/meson.build lists.

A file that has not changed is left alone, so that no project is built again for it.
"""

import filecmp
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from .depfile import write_depfile


def _expand(source: Path, place: Path) -> Iterator[tuple[Path, Path]]:
    """Files and their places. The directories come too: a new file changes one."""
    base = next(each for each in [source, *source.parents] if "*" not in str(each))
    yield base, place
    if base != source:
        for found in sorted(base.glob(str(source.relative_to(base)))):
            yield found.parent, place
            yield found, place / found.relative_to(base)


def _copy(source: Path, target: Path) -> None:
    if not (target.exists() and filecmp.cmp(source, target, shallow=False)):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def build(listing: Path, depfile: Path, contents: Iterable[tuple[str, str]]) -> None:
    """`listing` lies in the SDK, and gets the names of the files."""
    sdk = listing.parent
    pairs = [
        pair
        for source, place in contents
        for pair in _expand(Path(source), Path(place))
    ]
    files = {str(place): source for source, place in pairs if not source.is_dir()}
    before = listing.read_text().splitlines() if listing.exists() else []
    for place in set(before) - set(files):
        (sdk / place).unlink(missing_ok=True)
    for place, source in files.items():
        _copy(source, sdk / place)

    listing.write_text("".join(f"{place}\n" for place in files))
    write_depfile(depfile, listing, (source for source, _ in pairs))
