# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the chosen experiments, and writes their data, their plots and the page."""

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
from .page import FILES, MARK, PAGE, VERDICTS, Result, page, section, tally

DEFAULT_OUTPUT = BUILD / "paper"
MOST_MACHINES = 4  # at once; a large one takes hundreds of MiB


def _choose(wanted: Sequence[str]) -> list[Experiment]:
    names = [each.name for each in EXPERIMENTS]
    for name in wanted:
        if name not in names:
            raise SkerryError(f'no experiment "{name}"; there are {", ".join(names)}')
    return [each for each in EXPERIMENTS if each.name in (wanted or names)]


def _files(experiment: Experiment) -> tuple[Path, Path]:
    """Its data and its plot, from the output directory."""
    return Path(FILES, f"{experiment.name}.csv"), Path(FILES, f"{experiment.name}.png")


def _prepare(directory: Path) -> None:
    """Make the directories, and be sure that writing there works and loses nothing."""
    index = directory / PAGE
    is_ours = index.is_file() and MARK.encode() in index.read_bytes()
    files = [directory / file for each in EXPERIMENTS for file in _files(each)]
    for file in (index, *files):
        if os.path.lexists(file) and not (is_ours and file.is_file()):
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
    file = directory / _files(experiment)[0]
    if not file.exists():
        return None
    try:
        data = Data.read(file)
        section(experiment, data)
    except (ArithmeticError, LookupError, ValueError, csv.Error):
        raise SkerryError(
            f"{file} does not hold the data that the page needs; "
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
        (scratch / PAGE).write_text(page(everything), encoding="utf-8")
        made = [Path(PAGE)]
        for experiment, data in fresh:
            table, plot = _files(experiment)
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
