# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs many shell lines in one boot, and tells their results apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from support.commands import Result, Run


def run_batch(
    run: Run, tmp_path: Path, files: Mapping[str, bytes], lines: Sequence[str]
) -> list[Result]:
    """A line is a pipeline, whose last stage gives the output and the status."""
    (tmp_path / "inputs").mkdir()
    for name, content in files.items():
        (tmp_path / "inputs" / name).write_bytes(content)
    script = "".join(
        f"{line} > /home/outputs/{index}; echo $?; echo == >&2\n"
        for index, line in enumerate(lines)
    )
    copies = "--add", "inputs", "--get", "outputs"
    result = run("mkdir outputs; cd inputs\n" + script, *copies)

    statuses, errors = result.out.split(), result.stderr.split(b"==\n")
    assert (result.status, len(statuses), errors[-1]) == (0, len(lines), b""), result
    return [
        Result(int(status), (tmp_path / f"outputs/{index}").read_bytes(), errors[index])
        for index, status in enumerate(statuses)
    ]
