# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry test`: has Meson run the test programs, and reports on their cases."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from . import build, packages, requirements
from .board import Board
from .errors import SkerryError
from .groups import MAX_USER_PES
from .options import Parser, whole_number
from .steps import locked, say

LONG_TIMEOUT_FACTOR = 20
REPORT_LINES = 200

DEPTHS = {
    "--thorough": "add the slower cases that CI runs",
    "--long": "add those and the long sweeps, with all cases on 1 and 2 cores too",
}

# A case's line in TAP, which CMocka speaks, and in pytest's summary
PASSED = re.compile(r"ok \d+ - |PASSED \S+::")
FAILED = re.compile(r"not ok \d+ - |(?:FAILED|ERROR) \S+?::(\w+)")


class Outcome(NamedTuple):
    passed: int
    failed: int
    report: str


def _judge(record: dict[str, object], flags: list[str]) -> Outcome:
    """Read one record of Meson's log. A program that lists no cases is one."""
    name = str(record["name"]).rpartition(":")[2]
    lines = f"{record.get('stdout', '')}\n{record.get('stderr', '')}".splitlines()
    passed = sum(1 for line in lines if PASSED.match(line))
    if not record["is_fail"]:
        is_one_case = record["result"] == "OK" and "'pytest'" not in str(
            record["command"]
        )
        return Outcome(passed or int(is_one_case), 0, "")

    failures = [match for line in lines if (match := FAILED.match(line))]
    patterns = {f"{name}::{case[1]}" if case[1] else name for case in failures} or {
        name
    }
    report = [
        f"--- {name}: {record['result']}",
        *[line for line in lines if line and not PASSED.match(line)][-REPORT_LINES:],
        *(f"again: ./skerry test {shlex.join([*flags, p])}" for p in sorted(patterns)),
    ]
    return Outcome(passed, max(1, len(failures)), "\n".join(report) + "\n\n")


def _select(directory: Path, pattern: str) -> list[str]:
    """The programs of that name, or else with the pattern in their SUITE/NAME."""
    tests = json.loads((directory / "meson-info/intro-tests.json").read_bytes())
    names = [(test["suite"][0].partition(":")[2], test["name"]) for test in tests]
    chosen = [name for _, name in names if name == pattern] or [
        name for suite, name in names if pattern in f"{suite}/{name}"
    ]
    if not chosen:
        known = ", ".join(
            sorted(f"{suite}/{name}".lstrip("/") for suite, name in names)
        )
        raise SkerryError(f'no test matches "{pattern}"; there are {known}')
    return sorted(set(chosen))


def _run_meson(
    directory: Path, pattern: str, depth: list[str], machine: list[str]
) -> list[dict[str, object]]:
    program, _, case = pattern.partition("::")
    names = _select(directory, program)
    tools = packages.install_python(
        requirements.PYTHON_BUILD + requirements.PYTHON_TEST
    )
    command = [str(tools / "meson"), "test", "--no-rebuild", "-C", str(directory)]
    environment = {**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"}
    if "--thorough" in depth:
        environment["SKERRY_THOROUGH"] = "1"
    if "--long" in depth:
        environment["SKERRY_LONG"] = "1"
        command.append(f"--timeout-multiplier={LONG_TIMEOUT_FACTOR}")
    environment["PYTEST_ADDOPTS"] = shlex.join([*machine, "-k", case])

    log = directory / "meson-logs/testlog.json"
    with locked(directory / "test.lock"):
        log.unlink(missing_ok=True)
        # On a terminal, Meson shows what is running.
        with subprocess.Popen(
            [*command, "--quiet", "--", *names],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr if os.isatty(2) else subprocess.DEVNULL,
        ) as meson:
            try:
                meson.wait()
            finally:
                meson.terminate()
        lines = log.read_bytes().splitlines() if log.exists() else []
    if len(lines) < len(names):
        raise SkerryError(f"meson test ended early, with status {meson.returncode}")
    return [json.loads(line) for line in lines]


def main(arguments: list[str]) -> int:
    parser = Parser("skerry test", "Run the regression suite.")
    parser.add_argument(
        "pattern",
        metavar="PATTERN",
        nargs="?",
        default="",
        help="a test program's name, or part of it; NAME::CASE picks end-to-end cases",
    )
    for flag, text in DEPTHS.items():
        parser.add_argument(
            flag, dest="depth", action="append_const", const=flag, default=[], help=text
        )
    parser.add_argument(
        "--cores",
        metavar="N",
        type=whole_number(1, MAX_USER_PES),
        help="run the end-to-end cases on N user cores only",
    )
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change a key of their boards, like kernel.slice=10us",
    )
    parser.add_argument(
        "--parallel",
        action="store_true",
        help="run the end-to-end cases that have no seed with a thread for each core",
    )
    options = parser.parse_args(arguments)

    # A mistake is reported once, and not by every case.
    Board("default", options.set, options.cores)
    machine = [f"--cores={options.cores}"] if options.cores else []
    machine += [f"--set={setting}" for setting in options.set]
    machine += ["--parallel"] if options.parallel else []

    products = build.update("all", "meson-test-prereq")
    if not shutil.which("gdb"):
        packages.install_debian(requirements.DEBIAN_DEBUG)
    records = _run_meson(products.directory, options.pattern, options.depth, machine)
    outcomes = [_judge(record, [*options.depth, *machine]) for record in records]
    passed = sum(outcome.passed for outcome in outcomes)
    failed = sum(outcome.failed for outcome in outcomes)
    if not passed and not failed:
        say(f'no case matches "{options.pattern}"')
    print("".join(outcome.report for outcome in outcomes), end="")
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1
