#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Sweeps a key of the board into a CSV file and a plot.

How long does the FFT accelerator take over a file, as its logic gets slower?
"""

import argparse
import csv
from concurrent.futures import ThreadPoolExecutor

import skerry

KEY = "pe.fft.cost"
COSTS_US = [1, 2, 4, 8, 16, 32, 64, 128]
LINE = "/accel/fft < samples > spectrum"
SAMPLES = bytes(1 << 20)


def measure(cost_us: int) -> dict[str, float]:
    with skerry.Machine(settings={KEY: f"{cost_us}us"}, seed=0, timeout=60) as machine:
        machine.write("samples", SAMPLES)
        result = machine.run(LINE).check()
    return {
        "cost_us": cost_us,
        "line_ms": result.count("time_ns") / 1e6,
        "logic_ms": result.count("modelled_busy_ns") / 1e6,
    }


def write_csv(rows: list[dict[str, float]], path: str) -> None:
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def draw(rows: list[dict[str, float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for column, label in [("line_ms", "the whole line"), ("logic_ms", "in the logic")]:
        axes.loglog(COSTS_US, [row[column] for row in rows], "o-", label=label)
    axes.set_xticks(COSTS_US, map(str, COSTS_US))
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title=LINE, xlabel=f"{KEY} (µs per block)", ylabel="machine's time (ms)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("plot", nargs="?", help="like sweep.png; needs Matplotlib")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(4) as machines:
        rows = list(machines.map(measure, COSTS_US))
    write_csv(rows, arguments.csv)
    if arguments.plot:
        draw(rows, arguments.plot)


if __name__ == "__main__":
    main()
