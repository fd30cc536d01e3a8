# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the programs of tests/guest/ inside the machine."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from support.commands import Argument, Run


def _added(build_dir: Path, name: str) -> list[str]:
    return ["--add", f"{build_dir / 'tests/guest' / name}:{Path(name).name}"]


def _failure(
    run: Run, commands: Sequence[str], options: Sequence[Argument], stdin: bytes = b""
) -> str:
    """Run programs of the harness in one boot. Empty if every case has passed."""
    line = "; ".join(commands)
    result = run(line, *options, stdin=stdin)

    lines = result.out.splitlines()
    counts = [int(text.split()[0]) for text in lines if text.endswith(" cases")]
    passed = [text for text in lines if text.startswith("ok ")]
    complete = (
        len(counts) == len(commands) and all(counts) and sum(counts) == len(passed)
    )
    if complete and not (result.status or result.err or "FAILED" in result.out):
        return ""
    command = shlex.join(["./skerry", "run", *map(str, options), "-c", line])
    report = "\n".join(text for text in lines if text not in passed[:-1])
    return f"status {result.status}\n{report}\n{result.err}\nagain: {command}\n"


def _command(name: str, services: str, variables: str = "") -> str:
    grant = f"with {services} " if services else ""
    return f"{variables} {grant}./{Path(name).name}".strip()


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
    adds = [word for name in names for word in _added(build_dir, name)]
    commands = [_command(name, services, variables) for name in names]
    if failure := _failure(run, commands, [*options, *adds]):
        pytest.fail(failure, pytrace=False)


def run_each_case_alone(
    run: Run,
    build_dir: Path,
    name: str,
    *options: Argument,
    services: str = "",
    stdin: bytes = b"",
) -> None:
    """Each has a boot of its own, so that not even a server has seen another."""
    options = (*options, *_added(build_dir, name))
    command = _command(name, services)
    cases = run(f"{command} --list", *options).check().split()
    assert cases
    failures = [_failure(run, [f"{command} {case}"], options, stdin) for case in cases]
    if any(failures):
        pytest.fail("\n".join(filter(None, failures)), pytrace=False)
