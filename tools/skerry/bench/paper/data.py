# SPDX-License-Identifier: GPL-2.0-or-later
"""An experiment's table of data, and its CSV file."""

import contextlib
import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

Value = str | int | float
Record = Mapping[str, Value]

DECIMALS = 3


def _parse(text: str) -> Value:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return text


def show(value: Value) -> str:
    """A value as a report has it: at least three digits, and no more decimals."""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Data:
    """Records with the same columns, in the order of the runs."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.records = [
            {
                column: round(value, DECIMALS) if isinstance(value, float) else value
                for column, value in record.items()
            }
            for record in records
        ]

    def where(self, **wanted: Value) -> "Data":
        return Data(
            record
            for record in self.records
            if all(record[column] == value for column, value in wanted.items())
        )

    def distinct(self, column: str) -> list[Value]:
        return list(dict.fromkeys(record[column] for record in self.records))

    def numbers(self, column: str, **wanted: Value) -> list[float]:
        """A column of the records that match, of which there must be some."""
        if not (records := self.where(**wanted).records):
            raise LookupError(f"no record has {wanted}")
        return [float(record[column]) for record in records]

    def number(self, column: str, **wanted: Value) -> float:
        """A column of the one record that matches."""
        first, *others = self.numbers(column, **wanted)
        if others:
            raise LookupError(f"several records have {wanted}")
        return first

    def write(self, path: Path, columns: Iterable[str]) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(columns), lineterminator="\n")
            writer.writeheader()
            writer.writerows(self.records)

    @staticmethod
    def read(path: Path) -> "Data":
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = filter(None, csv.reader(file))
            columns = next(lines, [])
            return Data(
                dict(zip(columns, map(_parse, line), strict=True)) for line in lines
            )
