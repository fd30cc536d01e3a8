# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry fuzz`: builds the targets of tests/fuzz/ with Clang, and runs them."""

import argparse
import ctypes
import json
import os
import re
import resource
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..building import build, packages, requirements
from ..errors import SkerryError
from ..options import Parser, whole_number
from ..paths import BUILD, ROOT
from ..steps import Stamp, locked, run_step

SOURCES = ROOT / "tests/fuzz"
FUZZ = BUILD / "fuzz"
FUZZ_BUILD = FUZZ / "meson"
PROGRAMS = FUZZ_BUILD / "tests/fuzz"

REPORT_LINES = 80
ADDR_NO_RANDOMIZE = 0x40000

# Headers and the tests' own code
NOT_COUNTED = r"\.h$|/tests/(fuzz|unit)/"

# libFuzzer's lines of progress, and the one that names a failed input
PROGRESS = re.compile(r"^#(\d+)\t\w+ +cov: (\d+) .*\n", re.MULTILINE)
RUNS = re.compile(r"^stat::number_of_executed_units: (\d+)", re.MULTILINE)
KEPT = re.compile(r"Test unit written to (.+)")


class Target(NamedTuple):
    name: str
    runs: int
    max_size: int


def _configure() -> dict[str, Target]:
    needed = (
        requirements.DEBIAN_BUILD + requirements.DEBIAN_TESTS + requirements.DEBIAN_FUZZ
    )
    configured = Stamp(FUZZ_BUILD / "configured", str(ROOT), needed)
    if not configured.is_current():
        packages.install_debian(needed)
        meson = packages.install_python(requirements.PYTHON_BUILD) / "meson"
        build.forget_if_moved(FUZZ_BUILD)
        command = [
            str(meson),
            "setup",
            "--reconfigure",
            "-Dfuzz=true",
            "-Db_lundef=false",
        ]
        run_step(
            "configuring the fuzzers",
            [*command, FUZZ_BUILD, ROOT],
            environment={"CC": "clang-14"},
        )
        configured.write()
    run_step(
        "configuring the fuzzers", ["ninja", "build.ninja"], FUZZ_BUILD, quiet=True
    )
    listed = json.loads((PROGRAMS / "targets.json").read_bytes())
    return {name: Target(name, *map(int, listed[name].split())) for name in listed}


def _build(names: list[str]) -> list[Target]:
    with locked(FUZZ / "lock"):
        known = _configure()
        for name in names:
            if name not in known:
                raise SkerryError(
                    f'there is no target "{name}"; there are {", ".join(known)}'
                )
        targets = [known[name] for name in names or known]
        programs = [f"tests/fuzz/{target.name}" for target in targets]
        run_step("building the fuzzers", ["ninja", *programs], FUZZ_BUILD, quiet=True)
    return targets


def _command(target: Target, options: argparse.Namespace, scratch: Path) -> list[str]:
    """New inputs go to the first directory. A seeded run keeps none."""
    corpus = scratch / "corpus" if options.seed else FUZZ / "corpus" / target.name
    failures = FUZZ / "failures"
    seeds = scratch / "seeds"
    for directory in (corpus, failures, seeds):
        directory.mkdir(parents=True, exist_ok=True)
    command = [
        str(PROGRAMS / target.name),
        f"-seed={options.seed or 0}",
        f"-runs={-1 if options.minutes else options.runs or target.runs}",
        f"-max_len={target.max_size}",
        f"-artifact_prefix={failures}/{target.name}-",
        "-len_control=0",
        "-reload=0",
        "-print_funcs=0",
        "-print_final_stats=1",
        "-report_slow_units=1000",
        str(corpus),
        str(seeds),
    ]
    if (cases := SOURCES / "cases" / target.name).exists():
        command.append(str(cases))
    if (dictionary := SOURCES / f"{target.name}.dict").exists():
        command.append(f"-dict={dictionary}")
    return command


def _run(command: list[str], scratch: str, minutes: int | None) -> tuple[int, str]:
    def prepare() -> None:
        # libFuzzer learns from compared values, and some of those are addresses.
        ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)

    result = subprocess.run(
        command,
        env={
            **os.environ,
            "LLVM_PROFILE_FILE": f"{scratch}/counts/%m",
            "SKERRY_FUZZ_SECONDS": str((minutes or 0) * 60),
            "SKERRY_FUZZ_SEEDS": f"{scratch}/seeds",
            "TMPDIR": scratch,
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=prepare,
    )
    return result.returncode, result.stdout.decode(errors="replace")


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _show_coverage(target: Target, scratch: str) -> None:
    profile = f"{scratch}/profile"
    merge = ["llvm-profdata-14", "merge", "-o", profile, f"{scratch}/counts"]
    subprocess.run(merge, check=True)
    subject = [
        str(PROGRAMS / target.name),
        *(f"-object={part}" for part in PROGRAMS.glob(f"*/lib{target.name}-*.so")),
        f"-instr-profile={profile}",
        f"-ignore-filename-regex={NOT_COUNTED}",
    ]
    listing = FUZZ / f"{target.name}.coverage"
    listing.write_bytes(subprocess.check_output(["llvm-cov-14", "show", *subject]))
    export = ["llvm-cov-14", "export", "-summary-only", *subject]
    summary = json.loads(subprocess.check_output(export))["data"][0]
    rows = [
        (file["summary"]["lines"], os.path.relpath(file["filename"], ROOT))
        for file in summary["files"]
    ]
    rows.append((summary["totals"]["lines"], f"in all; see {listing}"))
    for lines, name in rows:
        print(f"{lines['covered']:8,} of {lines['count']:5,} lines  {name}", flush=True)


def _fuzz(target: Target, options: argparse.Namespace, scratch: str) -> bool:
    start = _children_seconds()
    command = _command(target, options, Path(scratch))
    status, log = _run(command, scratch, options.minutes)
    seconds = _children_seconds() - start
    runs, progress = RUNS.search(log), PROGRESS.findall(log)
    if status == 0 and runs and progress:
        figures = f"{int(runs[1]):12,} runs {int(progress[-1][1]):7,} edges"
        print(f"{target.name:12}{figures} {seconds:7.1f} CPU-seconds", flush=True)
        if options.coverage:
            _show_coverage(target, scratch)
        return True
    print(f"--- {target.name}: failed")
    print(*PROGRESS.split(log)[-1].splitlines()[:REPORT_LINES], sep="\n")
    if kept := KEPT.search(log):
        print(f"again: ./skerry fuzz {target.name} --replay {shlex.quote(kept[1])}")
    print(flush=True)
    return False


def _replay(target: Target, file: str) -> bool:
    if not os.path.isfile(file):
        raise SkerryError(f"--replay: there is no file {file}")
    command = [str(PROGRAMS / target.name), os.path.abspath(file)]
    environment = {**os.environ, "LLVM_PROFILE_FILE": os.devnull}
    return subprocess.call(command, env=environment) == 0


def parser() -> Parser:
    parser = Parser("skerry fuzz", "Fuzz parts of Skerry on the host.")
    parser.add_argument("targets", metavar="TARGET", nargs="*", help="default: all")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--minutes", metavar="N", type=whole_number(1, 10**6), help="of CPU time, each")
    add("--runs", metavar="N", type=whole_number(1, 2**31 - 1), help="inputs for each")
    add("--replay", metavar="FILE", help="give one target this input only")
    add("--coverage", action="store_true", help="show the lines that a run reaches")
    parser.add_argument(
        "--seed",
        metavar="N",
        type=whole_number(1, 2**31 - 1),
        help="a repeatable run, which neither uses nor extends the corpus",
    )
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_intermixed_args(arguments)
    if options.replay is not None and len(options.targets) != 1:
        parser().error("--replay needs one TARGET")

    targets = _build(options.targets)
    if options.replay is not None:
        return 0 if _replay(targets[0], options.replay) else 1
    passed = []
    for target in targets:
        with tempfile.TemporaryDirectory(prefix="skerry-fuzz-") as scratch:
            passed.append(_fuzz(target, options, scratch))
    return 0 if all(passed) else 1
