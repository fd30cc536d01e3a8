# SPDX-License-Identifier: GPL-2.0-or-later
"""What boards and manifests share: TOML files with `extends` and typed keys.

Every value remembers the file that set it, so that a mistake reads
`FILE: KEY: CAUSE` even after several files have been merged.
"""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..errors import SkerryError
from ..paths import HostPath

DEFAULT = "default"  # the name of a board, and of a manifest
MAX_FILE_SIZE = 1 << 20

T = TypeVar("T")


class _Quantity(NamedTuple):
    """What is written as a whole number and a unit."""

    description: str
    units: dict[str, int]  # the largest first

    def format(self, value: int) -> str:
        """Use the largest unit that keeps the value exact."""
        unit = next(name for name, factor in self.units.items() if value % factor == 0)
        return f"{value // self.units[unit]} {unit}"


_SIZE = _Quantity(
    'a size like "64MiB", in B, KiB, MiB or GiB',
    {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "B": 1},
)
_DURATION = _Quantity(
    'a duration like "500us", in ns, us, ms or s',
    {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1},
)


def format_size(size: int) -> str:
    return _SIZE.format(size)


def _describe(value: object) -> str:
    if isinstance(value, Table):
        return "a table"
    if isinstance(value, list):
        return "a list"
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value}"' if isinstance(value, str) else str(value)


class _Entry(NamedTuple):
    value: object
    origin: str  # a file's path, or the option that set the value


class Table:
    """A TOML table. A getter without a default requires its key."""

    def __init__(self, data: dict[str, object], origin: str, prefix: str = "") -> None:
        self._origin = origin
        self._prefix = prefix
        self._entries = {
            key: _Entry(_wrap(value, origin, prefix + key), origin)
            for key, value in data.items()
        }

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        """Yield the keys as they were first written, those of a base first."""
        return iter(self._entries)

    def error(self, key: str, cause: str) -> SkerryError:
        """Make the error for a mistake in `key`, for the caller to raise."""
        origin = self._entries[key].origin if key in self else self._origin
        return SkerryError(f"{origin}: {self._prefix}{key}: {cause}")

    def allow(self, *keys: str) -> None:
        """Refuse all other keys."""
        for key in self:
            if key not in keys:
                raise self.error(key, f"unknown key; the keys are {', '.join(keys)}")

    def merge(self, other: "Table") -> None:
        """Take over the keys of `other`. Tables merge; all else is replaced."""
        self._origin = other._origin
        for key, entry in other._entries.items():
            own = self._entries[key].value if key in self else None
            if isinstance(own, Table) and isinstance(entry.value, Table):
                own.merge(entry.value)
                self._entries[key] = _Entry(own, entry.origin)
            else:
                self._entries[key] = entry

    def remove(self, key: str) -> None:
        del self._entries[key]

    def comes_from(self, key: str, directory: Path) -> bool:
        """Whether a file in that directory has set the key."""
        return key in self and Path(self._entries[key].origin).parent == directory

    def holds(self, key: str, kind: type) -> bool:
        return key in self and isinstance(self._entries[key].value, kind)

    def boolean(self, key: str, default: bool | None = None) -> bool:
        return self._get(key, bool, "true or false", default)

    def integer(self, key: str, low: int, high: int, default: int | None = None) -> int:
        value = self._get(key, int, "a whole number", default)
        if not low <= value <= high:
            raise self.error(key, f"is {value}, but must be from {low} to {high}")
        return value

    def size(self, key: str, low: int, high: int, default: int | None = None) -> int:
        """Get a number of bytes, written like "64MiB"."""
        if default is not None and key not in self:
            return default
        return self._quantity(key, _SIZE, low, high)

    def duration(
        self, key: str, low: int, high: int, default: int | None = None
    ) -> int:
        """Get a number of nanoseconds, written like "500us"."""
        if default is not None and key not in self:
            return default
        return self._quantity(key, _DURATION, low, high)

    def text(self, key: str, default: str | None = None) -> str:
        return self._get(key, str, "a string", default)

    def choice(
        self, key: str, choices: Collection[str], default: str | None = None
    ) -> str:
        value = self.text(key, default)
        if value not in choices:
            names = " or ".join(f'"{choice}"' for choice in choices)
            raise self.error(key, f'is "{value}", but must be {names}')
        return value

    def path(self, key: str) -> Path:
        """Get a host path; a relative one starts beside the file that names it."""
        name = self.text(key)
        if "\0" in name:
            raise self.error(key, "a path cannot contain a zero byte")
        return Path(self._entries[key].origin).parent / name

    def texts(self, key: str) -> list[str]:
        """Get a list of strings, which is empty if the key is missing."""
        return self._list(key, str, "a list of strings")

    def table(self, key: str) -> "Table":
        """Get a table, which is empty if the key is missing."""
        empty = Table({}, self._origin, f"{self._prefix}{key}.")
        return self._get(key, Table, "a table", empty)

    def tables(self, key: str) -> list["Table"]:
        """Get an array of tables, which is empty if the key is missing."""
        return self._list(key, Table, "a list of tables")

    def _get(self, key: str, kind: type[T], expected: str, default: T | None) -> T:
        if key not in self:
            if default is None:
                raise self.error(key, f"is missing, and must be {expected}")
            return default
        value = self._entries[key].value
        # The second test keeps true and false from passing as numbers.
        if not isinstance(value, kind) or type(value) is not kind:
            raise self.error(key, f"is {_describe(value)}, but must be {expected}")
        return value

    def _quantity(self, key: str, quantity: _Quantity, low: int, high: int) -> int:
        text = self._get(key, str, quantity.description, None)
        match = re.fullmatch(r"\s*([0-9]{1,20})\s*([A-Za-z]+)\s*", text)
        if not match or match[2] not in quantity.units:
            raise self.error(key, f'is "{text}", but must be {quantity.description}')
        value = int(match[1]) * quantity.units[match[2]]
        if not low <= value <= high:
            limits = f"from {quantity.format(low)} to {quantity.format(high)}"
            raise self.error(key, f"is {text}, but must be {limits}")
        return value

    def _list(self, key: str, kind: type[T], expected: str) -> list[T]:
        items: list[T] = self._get(key, list, expected, [])
        for item in items:
            if not isinstance(item, kind):
                raise self.error(
                    key, f"holds {_describe(item)}, but must be {expected}"
                )
        return items


def _wrap(value: object, origin: str, name: str) -> object:
    if isinstance(value, dict):
        return Table(value, origin, name + ".")
    if isinstance(value, list):
        return [_wrap(item, origin, f"{name}[{i}]") for i, item in enumerate(value)]
    return value


def _read(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_SIZE + 1)
        if len(data) > MAX_FILE_SIZE:
            raise SkerryError(f"{path}: is larger than {format_size(MAX_FILE_SIZE)}")
        return Table(tomllib.loads(data.decode("utf-8-sig")), str(path))
    except OSError as error:
        raise SkerryError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SkerryError(f"{path}: is not UTF-8 text, as TOML must be") from error
    except (ValueError, RecursionError) as error:
        raise SkerryError(f"{path}: is not valid TOML: {error}") from error


def _is_file_name(spec: str) -> bool:
    return spec.lower().endswith(".toml") or "/" in spec


def _unknown_name(spec: str, directory: Path, noun: str) -> str | None:
    names = sorted(path.stem for path in directory.glob("*.toml"))
    if spec in names:
        return None
    return f'no {noun} is called "{spec}"; give {", ".join(names)} or a FILE.toml'


def _find_base(table: Table, directory: Path, noun: str) -> Path:
    spec = table.text("extends")
    if not _is_file_name(spec):
        if cause := _unknown_name(spec, directory, noun):
            raise table.error("extends", cause)
        return directory / f"{spec}.toml"
    path = table.path("extends")
    if not path.is_file():
        raise table.error("extends", f"there is no file {path}")
    return path


def name_of(given: HostPath | None) -> str:
    return DEFAULT if given is None else os.fspath(given)


def load(given: HostPath | None, directory: Path, noun: str) -> Table:
    """Read NAME (in `directory`) or FILE.toml, merged with all that it extends.

    `noun` is what messages call such a file: "board" or "manifest".
    """
    spec = name_of(given)
    if _is_file_name(spec):
        path = Path(spec)
    elif cause := _unknown_name(spec, directory, noun):
        raise SkerryError(cause)
    else:
        path = directory / f"{spec}.toml"

    chain = [_read(path)]
    seen = {path.resolve()}
    while "extends" in chain[-1]:
        path = _find_base(chain[-1], directory, noun)
        if path.resolve() in seen:
            raise chain[-1].error("extends", f"{path} extends itself")
        seen.add(path.resolve())
        chain[-1].remove("extends")
        chain.append(_read(path))

    merged = chain.pop()
    for table in reversed(chain):
        merged.merge(table)
    return merged
