# SPDX-License-Identifier: GPL-2.0-or-later
"""The overview: the method, each experiment's verdicts, and the limits."""

from collections import Counter
from collections.abc import Sequence

from . import markdown
from .data import Data
from .experiment import Experiment

PAGE = "evaluation.md"
FILES = "evaluation"  # the directory beside it

VERDICTS = {True: "Agree", False: "Differ", None: "Undecided"}

METHOD = """\
    ./skerry bench --paper                     # all experiments, into build/paper/
    ./skerry bench --paper --output DIR NAME   # only this one; the others in DIR stay
    ./skerry bench --paper --output docs       # these pages of the manual

This repeats those experiments of Nils Asmussen's thesis that exact counts can answer. It writes this page, and for each
experiment a report, a CSV file and a plot. The first run installs Matplotlib. It overwrites no file that it has not
written itself. `tools/skerry/bench/paper/experiment.py` says what a new experiment consists of.

## Method

Every run has `--seed 0`, so no figure depends on the host. **Skerry counts instructions and messages, and the thesis
measures cycles and time on gem5.** Only trends can be compared. *Modelled time* is the seeded clock, which gives an
instruction 1 ns, with the board's costs for accelerators and links.

A report sets each claim of the thesis beside a test and our figures. The verdict is computed from the data by that
test, and does not change the exit status. **Undecided** means that the counts neither show the claim nor rule it out.
They only bound the figure, or leave out its main cost, or it follows from a cost that we have assumed.

## Results"""  # noqa: E501

LIMITS = """\
## Limits

- **The thresholds are ours, and were set with the data in view.** The claims are taken from the thesis's text, not its
  plots.
- A report's *likely cause* of a difference is our reasoning about the two designs. No experiment has tested it.
- Skerry has no caches, and its DTUs and memories take no time. That is the likely cause of many differences.
- The seeded cores take turns, so instructions are work, not elapsed time, and parallel efficiency is only bounded.
- The thesis's figures for Linux and NOVA have no counterpart here. A report ends with the variants it leaves out."""  # noqa: E501

Result = tuple[Experiment, Data]


def tally(*results: Result) -> list[str]:
    """How many trends have each of the `VERDICTS`."""
    found = Counter(
        trend.check(data).agrees for each, data in results for trend in each.trends
    )
    return [str(found[verdict]) for verdict in VERDICTS]


def _line(experiment: Experiment, data: Data) -> list[str]:
    differences = (
        trend.instead or f"Not so here: {trend.thesis}"
        for trend in experiment.trends
        if trend.check(data).agrees is False
    )
    return [
        f"[{experiment.title}]({FILES}/{experiment.name}.md)",
        f"`{experiment.name}`",
        experiment.section,
        " ".join(differences),
        *tally((experiment, data)),
    ]


def page(results: Sequence[Result]) -> str:
    words = ["Experiment", "Name", "Thesis", "Unlike in the thesis"]
    lines = [_line(*each) for each in results]
    lines.append(["All claims", "", "", "", *tally(*results)])
    table = markdown.table([*words, *VERDICTS.values()], lines, len(words))
    return markdown.document("The thesis's evaluation", [METHOD, table, LIMITS])
