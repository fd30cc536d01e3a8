# SPDX-License-Identifier: GPL-2.0-or-later
"""The page that sets each result beside the thesis's, as Markdown."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from .data import Data, show
from .experiment import Experiment, Table, Trend

PAGE = "evaluation.md"
FILES = "evaluation"  # the directory beside it

MARK = "<!-- `./skerry bench --paper` writes this page, and overwrites any edit. -->"
LINE_WIDTH = 125
VERDICTS = {True: "Agree", False: "Differ", None: "Undecided"}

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

Each verdict is computed from the data, by the test beside it, and none changes the exit status.

- **The thresholds are ours, and were set with the data in view.** The thesis's claims are taken from its text, not its plots.
- **Undecided** means that the counts neither show the claim nor rule it out. They only bound the figure, or leave out its
  main cost, or it follows from a cost that we have assumed.
- A *likely cause* is our reasoning about the two designs. No experiment has tested it.

`tools/skerry/bench/paper/experiment.py` says what a new experiment consists of.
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


def _verdict(trend: Trend, agrees: bool | None) -> str:
    if agrees is None:
        return f"**Undecided.** {trend.why_open}"
    if agrees:
        return "Agrees"
    if trend.why_not:
        return f"**Differs.** *Likely cause:* {trend.why_not}"
    return "**Differs.** The cause is not known."


def _trends(experiment: Experiment, data: Data) -> str:
    lines = []
    for trend in experiment.trends:
        agrees, ours = trend.check(data)
        lines.append([trend.thesis, trend.test, ours, _verdict(trend, agrees)])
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


def tally(*results: Result) -> list[str]:
    """How many trends have each of the `VERDICTS`."""
    found = Counter(
        trend.check(data).agrees for each, data in results for trend in each.trends
    )
    return [str(found[verdict]) for verdict in VERDICTS]


def _summary_line(experiment: Experiment, data: Data) -> list[str]:
    anchor = re.sub(r"[^\w -]", "", experiment.title.lower()).replace(" ", "-")
    return [
        f"[{experiment.title}](#{anchor})",
        experiment.section,
        f"[`{experiment.name}`]({FILES}/{experiment.name}.csv)",
        *tally((experiment, data)),
    ]


def page(results: Sequence[Result]) -> str:
    heading = ["Experiment", "Section", "Name and data", *VERDICTS.values()]
    lines = [_summary_line(*each) for each in results]
    summary = _markdown(heading, [*lines, ["All trends", "", "", *tally(*results)]], 3)
    sections = (section(*each) for each in results)
    return "\n\n".join([MARK, INTRODUCTION.rstrip(), summary, *sections]) + "\n"
