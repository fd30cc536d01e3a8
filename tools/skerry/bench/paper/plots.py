# SPDX-License-Identifier: GPL-2.0-or-later
"""Draws an experiment's panels. Only this file needs Matplotlib."""

import itertools
import math
import textwrap
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .data import Data, Value, show
from .experiment import Experiment, Panel

PANEL_INCHES = (4.8, 3.6)
DOTS_PER_INCH = 100
LABEL_WIDTH = 40  # characters
AXIS_WIDTH = 50  # likewise
BAR_GROUP_WIDTH = 0.8

# Okabe and Ito's colours, which the colour-blind can tell apart
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")
MARKERS = "osD^vPX*"

Curve = dict[Value, float]


def _curves(experiment: Experiment, panel: Panel, data: Data) -> dict[str, Curve]:
    def curve(part: Data, y: str) -> Curve:
        return {x: part.number(y, **{panel.x: x}) for x in part.distinct(panel.x)}

    if not isinstance(panel.y, str):
        return {experiment.columns[y]: curve(data, y) for y in panel.y}
    if not panel.series:
        return {"": curve(data, panel.y)}
    return {
        show(each): curve(data.where(**{panel.series: each}), panel.y)
        for each in data.distinct(panel.series)
    }


def _bars(axes: Axes, xs: list[Value], curves: dict[str, Curve], stack: bool) -> None:
    width = BAR_GROUP_WIDTH / (1 if stack else len(curves))
    tops = dict.fromkeys(xs, 0.0)
    for at, (label, curve) in enumerate(curves.items()):
        shift = 0 if stack else (at - (len(curves) - 1) / 2) * width
        bars = axes.bar(
            [xs.index(x) + shift for x in curve],
            list(curve.values()),
            width,
            [tops[x] for x in curve],
            label=label,
            color=COLOURS[at % len(COLOURS)],
        )
        if stack:
            tops.update({x: tops[x] + y for x, y in curve.items()})
        else:
            # A bar of zero must not look like a missing one.
            axes.bar_label(bars, ["" if y else "0" for y in curve.values()])
    room = AXIS_WIDTH // len(xs)
    words = [textwrap.fill(str(x), room, break_long_words=False) for x in xs]
    fits = all(len(word) <= room for x in xs for word in str(x).split())
    axes.set_xticks(range(len(xs)), words, fontsize="small" if fits else "x-small")


def _lines(axes: Axes, xs: list[Value], curves: dict[str, Curve], log: bool) -> None:
    styles = zip(itertools.cycle(COLOURS), itertools.cycle(MARKERS))
    for (label, curve), (colour, marker) in zip(curves.items(), styles, strict=False):
        # Hollow markers of different shapes show curves that coincide.
        axes.plot(
            *zip(*sorted(curve.items()), strict=True),
            label=label,
            color=colour,
            marker=marker,
            markerfacecolor="none",
        )
    if log:
        axes.set_xscale("log")
    axes.set_xticks([*map(float, xs)], [*map(show, xs)], fontsize="small")
    axes.set_xticks([], minor=True)


def _y_axis(axes: Axes, values: list[float], log: bool) -> None:
    """A linear axis starts at zero, and a logarithmic one at a power of ten."""
    if log:
        axes.set_yscale("log")
        least = min((value for value in values if value > 0), default=1)
        axes.set_ylim(bottom=10 ** math.floor(math.log10(least * 0.9)))
        if max(values) < 30 * least:
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        highest = axes.dataLim.y1
        axes.set_ylim(1.08 * min(0, *values), 1.08 * highest if highest > 0 else 1)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: show(value)))
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)


def _draw_panel(axes: Axes, experiment: Experiment, panel: Panel, data: Data) -> None:
    curves, xs = _curves(experiment, panel, data), data.distinct(panel.x)
    if any(isinstance(x, str) for x in xs):
        _bars(axes, xs, curves, stack=not isinstance(panel.y, str))
    else:
        _lines(axes, xs, curves, panel.log_x)
    _y_axis(axes, [y for curve in curves.values() for y in curve.values()], panel.log_y)

    y_label = panel.y_label or experiment.columns[str(panel.y)]
    y_label += " (log scale)" if panel.log_y else ""
    axes.set_ylabel(textwrap.fill(y_label, LABEL_WIDTH))
    axes.set_xlabel(experiment.columns[panel.x])
    axes.set_title(panel.title, fontsize="medium")
    if any(curves):
        # Below the axes, where it hides no data
        axes.legend(
            title=experiment.columns.get(panel.series),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.25),
            ncols=len(curves) if len("".join(curves)) <= 30 else 2,
            fontsize="small",
            title_fontsize="small",
            frameon=False,
        )


def draw(experiment: Experiment, data: Data, path: Path) -> None:
    shown = [(panel, data.where(**panel.where)) for panel in experiment.panels]
    shown = [(panel, part) for panel, part in shown if part.records]
    across = len(shown) if len(shown) <= 2 else 2
    down = math.ceil(len(shown) / across)
    width, height = PANEL_INCHES
    figure = Figure(
        (width * max(across, 1.4), height * down + 0.4), layout="constrained"
    )
    figure.suptitle(f"{experiment.title} (thesis {experiment.section})")
    for place, (panel, part) in enumerate(shown, 1):
        _draw_panel(figure.add_subplot(down, across, place), experiment, panel, part)
    figure.savefig(path, dpi=DOTS_PER_INCH, metadata={"Software": None})
