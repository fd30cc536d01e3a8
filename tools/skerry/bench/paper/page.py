# SPDX-License-Identifier: GPL-2.0-or-later
"""The page that sets each result beside the thesis's, as Markdown."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Sequence

from .data import Data, show
from .experiment import Experiment, Table

PAGE = "evaluation.md"
FILES = "evaluation"  # the directory beside it

MARK = "<!-- `./skerry bench --paper` writes this page, and overwrites any edit. -->"
LINE_WIDTH = 125

INTRODUCTION = """\
# The thesis's evaluation

    ./skerry bench --paper                     # all experiments, into build/paper/
    ./skerry bench --paper --output DIR NAME   # only this one; the others in DIR stay
    ./skerry bench --paper --output docs       # this page of the manual

This repeats those experiments of Nils Asmussen's thesis that exact counts can answer. It writes this page, and a CSV file
and a plot for each experiment. The first run installs Matplotlib. It overwrites no file that it has not written itself.

Every run has `--seed 0`, so no figure depends on the host. **Skerry counts instructions and messages, and the thesis
measures cycles and time on gem5.** Only trends can be compared. Skerry has no caches, and its DTUs and memories take no
time. Its seeded clock gives an instruction 1 ns and lets the cores take turns, so instructions are work, not elapsed time.
Modelled time is that clock, with the board's costs for accelerators and links. The thesis's figures for Linux and NOVA have
no counterpart here.

Each verdict is computed from the data, by the test beside it. The thresholds are ours. A trend that disagrees does not
change the exit status. `tools/skerry/bench/paper/experiment.py` says what a new experiment consists of.
"""  # noqa: E501

Result = tuple[Experiment, Data]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _paragraphs(text: str) -> list[str]:
    return [
        textwrap.fill(
            _one_line(part), LINE_WIDTH, break_long_words=False, break_on_hyphens=False
        )
        for part in inspect.cleandoc(text).split("\n\n")
    ]


def _markdown(heading: list[str], lines: Iterable[list[str]], words: int) -> str:
    """A table whose first columns are words, and the others numbers."""

    def line(cells: list[str]) -> str:
        escaped = (_one_line(cell).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|---" * words + "|--:" * (len(heading) - words) + "|"
    return "\n".join([line(heading), rule, *map(line, lines)])


def _table(experiment: Experiment, table: Table, data: Data) -> str:
    labels = experiment.columns
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for record in data.where(**table.where).records:
        cells = lines.setdefault(tuple(show(record[key]) for key in table.keys), {})
        for value in table.values:
            name = show(record[table.across]) if table.across else labels[value]
            if name in cells:
                raise LookupError(f"several records for one cell of {table}")
            cells[name] = show(record[value])
    names = list(dict.fromkeys(name for cells in lines.values() for name in cells))
    text = _markdown(
        [*(labels[key] for key in table.keys), *names],
        ([*key, *(row.get(name, "") for name in names)] for key, row in lines.items()),
        len(table.keys),
    )
    if table.across:
        (value,) = table.values
        return f"{labels[value]}. Across: {labels[table.across]}.\n\n{text}"
    return text


def _trends(experiment: Experiment, data: Data) -> str:
    lines = []
    for trend in experiment.trends:
        agrees, ours = trend.check(data)
        differs = f"**Differs.** {trend.why_not or 'The cause is not known.'}"
        lines.append([trend.thesis, trend.test, ours, "Agrees" if agrees else differs])
    return _markdown(["The thesis", "Test", "Skerry", "Trend"], lines, 4)


def section(experiment: Experiment, data: Data) -> str:
    name = f"{FILES}/{experiment.name}"
    parts = [
        f"## {experiment.title}",
        *_paragraphs(experiment.method),
        f"![{experiment.title}]({name}.png)",
        *(_table(experiment, table, data) for table in experiment.tables),
        _trends(experiment, data),
    ]
    if experiment.left_out:
        parts += _paragraphs(f"Left out: {_one_line(experiment.left_out)}")
    return "\n\n".join(parts)


def agreement(experiment: Experiment, data: Data) -> str:
    agreeing = sum(trend.check(data).agrees for trend in experiment.trends)
    return f"{agreeing} of {len(experiment.trends)}"


def _summary_line(experiment: Experiment, data: Data) -> list[str]:
    anchor = re.sub(r"[^\w -]", "", experiment.title.lower()).replace(" ", "-")
    return [
        f"[{experiment.title}](#{anchor})",
        experiment.section,
        f"[`{experiment.name}`]({FILES}/{experiment.name}.csv)",
        agreement(experiment, data),
    ]


def page(results: Sequence[Result]) -> str:
    heading = ["Experiment", "Section", "Name and data", "Trends that agree"]
    summary = _markdown(heading, (_summary_line(*each) for each in results), 4)
    sections = (section(*each) for each in results)
    return "\n\n".join([MARK, INTRODUCTION.rstrip(), summary, *sections]) + "\n"
