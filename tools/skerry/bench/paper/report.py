# SPDX-License-Identifier: GPL-2.0-or-later
"""An experiment's report, which sets each of its results beside the thesis's."""

from . import markdown
from .data import Data, show
from .experiment import Experiment, Table, Trend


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
    text = markdown.table(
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
    return markdown.table(["The thesis", "Test", "Skerry", "Trend"], lines, 4)


def report(experiment: Experiment, data: Data) -> str:
    name = experiment.name
    origin = f"""
        Thesis {experiment.section}. `./skerry bench --paper {name}` makes this report
        and [its data]({name}.csv). [The overview](../evaluation.md) says how to read
        the figures and the verdicts.
    """
    parts = [
        *markdown.paragraphs(origin),
        *markdown.paragraphs(experiment.method),
        f"![{experiment.title}]({name}.png)",
        *(_table(experiment, table, data) for table in experiment.tables),
        _trends(experiment, data),
    ]
    if experiment.left_out:
        parts += markdown.paragraphs(f"Left out: {experiment.left_out.strip()}")
    return markdown.document(experiment.title, parts)
