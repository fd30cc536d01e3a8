# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the programs of tests/guest/ inside the machine."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from support.commands import Argument, Run


def run_guest_tests(
    run: Run,
    build_dir: Path,
    names: str | Sequence[str],
    *options: Argument,
    services: str = "",
    variables: str = "",
) -> None:
    """Run one program or several in one boot. Every case has to pass."""
    names = [names] if isinstance(names, str) else names
    arguments = list(options)
    for name in names:
        arguments += ["--add", f"{build_dir / 'tests/guest' / name}:{Path(name).name}"]
    grant = f"with {services} " if services else ""
    line = "; ".join(
        f"{variables} {grant}./{Path(name).name}".strip() for name in names
    )
    result = run(line, *arguments)

    lines = result.out.splitlines()
    counts = [int(text.split()[0]) for text in lines if text.endswith(" cases")]
    passed = [text for text in lines if text.startswith("ok ")]
    complete = len(counts) == len(names) and all(counts) and sum(counts) == len(passed)
    if result.status or result.err or not complete or "FAILED" in result.out:
        command = shlex.join(["./skerry", "run", *map(str, arguments), "-c", line])
        report = "\n".join(text for text in lines if text not in passed[:-1])
        pytest.fail(
            f"status {result.status}\n{report}\n{result.err}\nagain: {command}",
            pytrace=False,
        )
