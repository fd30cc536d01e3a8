# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs many shell lines in one boot, and tells their results apart."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from support.commands import Result, Run


def outcomes(run: Run, lines: Iterable[str], *options: str) -> list[tuple[str, int]]:
    """All that each line prints, errors included, and its status."""
    reported = [f'{line}; echo "<$?>"' for line in lines]
    output = run(f"shell -c {shlex.quote('; '.join(reported))} 2>&1", *options).check()
    *found, rest = re.split(r"<(\d+)>\n", output)
    assert (len(found), rest) == (2 * len(reported), ""), output
    return list(zip(found[::2], map(int, found[1::2]), strict=True))


def run_batch(
    run: Run, tmp_path: Path, files: Mapping[str, bytes], lines: Sequence[str]
) -> list[Result]:
    """For pipelines that read `files`, and whose output need not be text."""
    (tmp_path / "inputs").mkdir()
    for name, content in files.items():
        (tmp_path / "inputs" / name).write_bytes(content)
    script = ["mkdir outputs && cd inputs"]
    script += [f"{line} > /home/outputs/{index}" for index, line in enumerate(lines)]
    prepared, *ends = outcomes(run, script, "--add=inputs", "--get=outputs")
    assert prepared == ("", 0)
    return [
        Result(status, (tmp_path / f"outputs/{index}").read_bytes(), errors.encode())
        for index, (errors, status) in enumerate(ends)
    ]
