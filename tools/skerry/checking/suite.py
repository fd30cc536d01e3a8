# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry test`: has Meson run the test programs, and reports on their cases."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from argparse import ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any, NamedTuple

from ..building import build, packages, requirements
from ..description.board import Board
from ..description.groups import MAX_USER_PES
from ..errors import SkerryError
from ..messages import say
from ..options import MAX_SEED, Parser, whole_number
from ..steps import locked
from . import junit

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


def _name(record: dict[str, Any]) -> str:
    return str(record["name"]).rpartition(":")[2]


def _is_pytest(record: dict[str, Any]) -> bool:
    return "pytest" in record["command"]


def _judge(record: dict[str, Any], flags: list[str]) -> Outcome:
    """Read one record of Meson's log. A program that lists no cases is one."""
    name = _name(record)
    lines = f"{record.get('stdout', '')}\n{record.get('stderr', '')}".splitlines()
    passed = sum(1 for line in lines if PASSED.match(line))
    if not record["is_fail"]:
        is_one_case = record["result"] == "OK" and not _is_pytest(record)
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


def _select(directory: Path, pattern: str, is_quick: bool) -> list[str]:
    """The programs of that name, or else with the pattern in their SUITE/NAME."""
    tests = json.loads((directory / "meson-info/intro-tests.json").read_bytes())
    names = [(test["suite"][0].partition(":")[2], test["name"]) for test in tests]
    chosen = {name for _, name in names if name == pattern} or {
        name for suite, name in names if pattern in f"{suite}/{name}"
    }
    if not chosen:
        known = ", ".join(
            sorted(f"{suite}/{name}".lstrip("/") for suite, name in names)
        )
        raise SkerryError(f'no test matches "{pattern}"; there are {known}')
    if is_quick:
        chosen -= {
            test["name"] for test in tests if test["suite"][-1].endswith(":slow")
        }
    if not chosen:
        raise SkerryError(f'"{pattern}" has no quick case; give --thorough or --long')
    return sorted(chosen)


def _slice(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f'"{text}" is not K/N with K from 1 to N, like 2/4')
    return int(match[1]), int(match[2])


def _machine_flags(options: Namespace) -> list[str]:
    """Ours, and those of tests/e2e/conftest.py too"""
    flags = [f"--cores={options.cores}"] if options.cores else []
    flags += [f"--set={setting}" for setting in options.set]
    flags += ["--parallel"] if options.parallel else []
    return flags + ([] if options.seed is None else [f"--seed={options.seed}"])


def _environment(options: Namespace, junit_files: Path) -> dict[str, str]:
    environment = {**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"}
    if "--thorough" in options.depth:
        environment["SKERRY_THOROUGH"] = "1"
    if "--long" in options.depth:
        environment["SKERRY_LONG"] = "1"
    if options.seed is not None:
        environment["SKERRY_SEED"] = str(options.seed)
    if options.junit:
        environment["SKERRY_JUNIT"] = str(junit_files)
    case = options.pattern.partition("::")[2]
    environment["PYTEST_ADDOPTS"] = shlex.join([*_machine_flags(options), "-k", case])
    return environment


def _run_meson(
    directory: Path, options: Namespace, environment: dict[str, str]
) -> list[dict[str, Any]]:
    is_quick = not environment.keys() & {"SKERRY_THOROUGH", "SKERRY_LONG"}
    names = _select(directory, options.pattern.partition("::")[0], is_quick)
    needed = requirements.PYTHON_BUILD + requirements.PYTHON_TEST
    # A test that installed these itself would disturb those that run beside it.
    slower = requirements.PYTHON_PLOTS + requirements.PYTHON_COMPLETION
    tools = packages.install_python(needed + slower * (not is_quick))
    if not is_quick and "install" in names:
        packages.install_debian(requirements.DEBIAN_COMPLETION)
    command = [str(tools / "meson"), "test", "--no-rebuild", "-C", str(directory)]
    if "--long" in options.depth:
        command.append(f"--timeout-multiplier={LONG_TIMEOUT_FACTOR}")
    ours, slices = options.slice
    if slices > len(names):
        raise SkerryError(f"--slice: {len(names)} programs make no {slices} slices")
    command.append(f"--slice={ours}/{slices}")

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
    if len(lines) < len(names[ours - 1 :: slices]):
        raise SkerryError(f"meson test ended early, with status {meson.returncode}")
    return [json.loads(line) for line in lines]


def parser() -> Parser:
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
    execution = parser.add_mutually_exclusive_group()
    execution.add_argument(
        "--seed",
        metavar="N",
        type=whole_number(0, MAX_SEED),
        help="for the end-to-end cases that have none, and the random unit tests",
    )
    execution.add_argument(
        "--parallel",
        action="store_true",
        help="run the end-to-end cases that have no seed with a thread for each core",
    )
    parser.add_argument("--junit", metavar="FILE", help="write each case as JUnit XML")
    parser.add_argument(
        "--slice",
        metavar="K/N",
        type=_slice,
        default=(1, 1),
        help="run the Kth of N shares of the programs, as `meson test --slice` does",
    )
    return parser


def _write_junit(
    records: list[dict[str, Any]], outcomes: list[Outcome], parts: Path, file: str
) -> None:
    programs = [
        junit.Program(
            _name(record),
            record["duration"],
            record.get("stdout", ""),
            outcome.report,
            parts / f"{_name(record)}.xml" if _is_pytest(record) else None,
        )
        for record, outcome in zip(records, outcomes, strict=True)
    ]
    junit.write(programs, Path(file))


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)

    # A mistake is reported once, and not by every case or after all of them.
    Board(None, options.set, options.cores)
    if options.junit:
        Path(options.junit).parent.mkdir(parents=True, exist_ok=True)
        Path(options.junit).write_bytes(b"")

    products = build.update("all", "meson-test-prereq")
    packages.require_program("gdb", requirements.DEBIAN_DEBUG)
    with tempfile.TemporaryDirectory(prefix="skerry-junit-") as name:
        parts = Path(name).absolute()
        records = _run_meson(products.directory, options, _environment(options, parts))
        flags = [*options.depth, *_machine_flags(options)]
        outcomes = [_judge(record, flags) for record in records]
        if options.junit:
            _write_junit(records, outcomes, parts, options.junit)
    passed = sum(outcome.passed for outcome in outcomes)
    failed = sum(outcome.failed for outcome in outcomes)
    # The cases that match may all be in other slices.
    is_empty = not passed and not failed and options.slice[1] == 1
    if is_empty:
        deeper = "" if "--long" in options.depth else "; --thorough and --long add more"
        say(f'no case matches "{options.pattern}"{deeper}')
    print("".join(outcome.report for outcome in outcomes), end="")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or is_empty else 0
