# SPDX-License-Identifier: GPL-2.0-or-later
"""A snapshot's file: a ZIP archive that is only ever replaced as a whole.

Its first member describes the machine, in JSON. The second is QEMU's migration
stream, and any others are the user's own kernel and programs, for their symbols.
"""

import contextlib
import hashlib
import itertools
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import SkerryError

FORMAT = 1
DESCRIPTION = "skerry-snapshot.json"
STREAM = "machine"
OWN_KERNEL = "kernel"

BOOT_OPTIONS = ("board", "settings", "cores", "manifest", "seed", "parallel")

# Where ZIP has the name of the first member
FIRST_NAME_OFFSET = 30


class Description(NamedTuple):
    """A file of Skerry's own is named relative to the directory of the products."""

    options: dict[str, Any]  # those that the machine was booted with
    hardware: dict[str, Any]  # see saved_board.py
    build: dict[str, str]  # the digests of "qemu" and of Skerry's other files
    own_logics: dict[str, str]  # likewise
    programs: list[tuple[str, str | int]]  # names, and a file or a member's number
    vpes: list[tuple[int, int, str, tuple[int, int] | None]]  # for a trace
    disk: tuple[str, str] | None  # its path and its digest


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def program_member(number: int) -> str:
    return f"programs/{number}"


def _begins_as_snapshot(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(FIRST_NAME_OFFSET)
        return file.read(len(DESCRIPTION)) == DESCRIPTION.encode()


def _check_target(path: Path) -> None:
    """A slip of the hand is to cost no file of another kind."""
    if not path.parent.is_dir():
        raise SkerryError(f"{path}: there is no such directory")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise SkerryError(f"{path}: cannot write into its directory")
    if not path.exists():
        return
    if not path.is_file() or (path.stat().st_size and not _begins_as_snapshot(path)):
        raise SkerryError(f"{path}: is there already, and is no snapshot")
    if not os.access(path, os.W_OK):
        raise SkerryError(f"{path}: is read-only")


def next_file(place: Path) -> Path:
    """The file itself, or in a directory the first number that is free."""
    if not place.is_dir():
        return place
    files = (place / f"{number}.snapshot" for number in itertools.count(1))
    return next(file for file in files if not os.path.lexists(file))


def checked_place(name: str) -> Path:
    place = Path(os.path.realpath(name))
    if name.endswith("/") and not place.is_dir():
        raise SkerryError(f"{name}: there is no such directory")
    _check_target(next_file(place))
    return place


def write(path: Path, description: Description, members: Mapping[str, Path]) -> None:
    text = json.dumps({"format": FORMAT} | description._asdict(), indent=1)
    draft = path.with_name(f".snapshot-{os.urandom(6).hex()}.saving")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(
                file, "w", zipfile.ZIP_DEFLATED, True, 1, strict_timestamps=False
            ) as archive:
                archive.writestr(DESCRIPTION, text)
                for name, source in members.items():
                    archive.write(source, name)
            file.flush()
            os.fsync(file)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Whatever is found to be wrong with its contents, the file is called damaged."""
    try:
        if not path.exists():
            raise SkerryError("there is no such file")
        if path.is_dir():
            raise SkerryError("is a directory; name a snapshot, like 1.snapshot in it")
        if not path.is_file() or not _begins_as_snapshot(path):
            raise SkerryError("is no snapshot of Skerry")
        if not zipfile.is_zipfile(path):
            raise SkerryError("is cut short: the end of the snapshot is missing")
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise SkerryError(f"is damaged: {error}") from None
    except OSError as error:
        raise SkerryError(error.strerror) from None


def describe(archive: zipfile.ZipFile) -> Description:
    fields = dict(json.loads(archive.read(DESCRIPTION)))
    if (found := fields.pop("format")) != FORMAT:
        cause = f"its format is {found}, and this one's is {FORMAT}"
        raise SkerryError(f"is from another build of Skerry: {cause}")
    return Description(**fields)


def extract(archive: zipfile.ZipFile, member: str, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, target.open("wb") as file:
        shutil.copyfileobj(source, file, 1 << 20)
    return target
