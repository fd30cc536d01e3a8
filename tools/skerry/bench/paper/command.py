# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the chosen experiments, and writes their data, plots, reports and overview."""

import csv
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...building import build, packages, requirements
from ...errors import EXIT_FAILURE, SkerryError
from ...messages import say
from ...paths import BUILD
from ..kinds import columns
from .catalogue import EXPERIMENTS
from .data import Data, Record
from .experiment import Experiment, Run
from .lab import Lab
from .markdown import MARK
from .page import FILES, PAGE, VERDICTS, Result, page, tally
from .report import report

DEFAULT_OUTPUT = BUILD / "paper"
MOST_MACHINES = 4  # at once; a large one takes hundreds of MiB


def _choose(wanted: Sequence[str]) -> list[Experiment]:
    names = [each.name for each in EXPERIMENTS]
    for name in wanted:
        if name not in names:
            raise SkerryError(f'no experiment "{name}"; there are {", ".join(names)}')
    return [each for each in EXPERIMENTS if each.name in (wanted or names)]


def _file(experiment: Experiment, suffix: str) -> Path:
    """Its data (csv), plot (png) or report (md), from the output directory."""
    return Path(FILES, f"{experiment.name}.{suffix}")


def documents(results: Sequence[Result]) -> dict[Path, str]:
    """The text of the overview and of each report."""
    reports = {_file(each, "md"): report(each, data) for each, data in results}
    return {Path(PAGE): page(results), **reports}


def _is_marked(file: Path) -> bool:
    return file.is_file() and MARK.encode() in file.read_bytes()


def _prepare(directory: Path) -> None:
    """Make the directories, and be sure that writing there works and loses nothing."""
    index = directory / PAGE
    files = [
        directory / _file(each, suffix)
        for each in EXPERIMENTS
        for suffix in ("csv", "png", "md")
    ]
    for file in (index, *files):
        # Data and plots have no room for the mark, so the overview's stands for theirs.
        is_ours = file.is_file() and _is_marked(file if file.suffix == ".md" else index)
        if os.path.lexists(file) and not is_ours:
            raise SkerryError(
                f"{file} is not from an earlier run, and would be overwritten; "
                "move it, or give another --output"
            )
    for each in (directory, directory / FILES):
        if os.path.lexists(each) and not each.is_dir():
            raise SkerryError(f"{each} is not a directory; give another --output")
        try:
            each.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=each).close()
        except OSError as error:
            raise SkerryError(f"cannot write to {each}: {error.strerror}") from None


def earlier_data(directory: Path, experiment: Experiment) -> Data | None:
    file = directory / _file(experiment, "csv")
    if not file.exists():
        return None
    try:
        data = Data.read(file)
        report(experiment, data)
    except (ArithmeticError, LookupError, ValueError, csv.Error):
        raise SkerryError(
            f"{file} does not hold the data that its report needs; "
            f'run "{experiment.name}" too, or remove the file'
        ) from None
    return data


def _earlier_results(
    directory: Path, chosen: Sequence[Experiment]
) -> dict[str, Data | None]:
    """They stay on the page if an experiment is not run, or fails."""
    results = {}
    for each in EXPERIMENTS:
        try:
            results[each.name] = earlier_data(directory, each)
        except SkerryError:
            if each not in chosen:
                raise
    return results


def _records(run: Run) -> list[Record]:
    return list(run())


def measure(lab: Lab, experiments: Sequence[Experiment]) -> Iterator[Result]:
    """Those that succeed. The runs are exact, so they may share the host."""
    pool = ThreadPoolExecutor(min(MOST_MACHINES, len(os.sched_getaffinity(0))))
    try:
        started = [
            [pool.submit(_records, run) for run in each.runs(lab)]
            for each in experiments
        ]
        for experiment, runs in zip(experiments, started, strict=True):
            say(f"measuring: {experiment.name}")
            try:
                yield experiment, Data(each for run in runs for each in run.result())
            except SkerryError as error:
                say(f"{experiment.name} failed: {error}")
                for run in runs:
                    run.cancel()
    finally:
        pool.shutdown(cancel_futures=True)


def _write(
    directory: Path, fresh: Sequence[Result], everything: Sequence[Result]
) -> None:
    """No file is replaced until all are made."""
    from .plots import draw

    with tempfile.TemporaryDirectory(prefix=".skerry-", dir=directory) as name:
        scratch = Path(name)
        (scratch / FILES).mkdir()
        made = []
        for file, text in documents(everything).items():
            (scratch / file).write_text(text, encoding="utf-8")
            made.append(file)
        for experiment, data in fresh:
            table, plot = _file(experiment, "csv"), _file(experiment, "png")
            data.write(scratch / table, experiment.columns)
            draw(experiment, data, scratch / plot)
            made += [table, plot]
        for file in made:
            (scratch / file).replace(directory / file)


def evaluate(names: Sequence[str], output: str | None) -> int:
    chosen = _choose(names)
    if output == "":
        raise SkerryError("--output is empty; give a directory")
    directory = Path(output or DEFAULT_OUTPUT)
    _prepare(directory)
    known = _earlier_results(directory, chosen)
    packages.make_importable(requirements.PYTHON_PLOTS)
    lab = Lab(build.update("system", "bench-programs").directory)

    fresh = list(measure(lab, chosen))
    known |= {experiment.name: data for experiment, data in fresh}
    if fresh:
        results = [
            (each, data) for each in EXPERIMENTS if (data := known.get(each.name))
        ]
        _write(directory, fresh, results)
        lines = [
            [each.name, each.section, *tally((each, data))] for each, data in fresh
        ]
        print(columns([["", "section", *map(str.lower, VERDICTS.values())], *lines]))
        say(f"the results are in {directory / PAGE}")
    return 0 if len(fresh) == len(chosen) else EXIT_FAILURE
