# SPDX-License-Identifier: GPL-2.0-or-later
"""The experiments, in the order of the thesis."""

from . import (
    batches,
    calls,
    efficiency,
    files,
    image_chains,
    pages,
    pairs,
    pipes,
    scalability,
    sharing,
    slices,
    start,
    stream_chains,
    suspended,
)
from .experiment import Experiment

# Chapters 3 to 5
BASICS: list[Experiment] = [
    calls.EXPERIMENT,
    files.FRAGMENTATION,
    pipes.EXPERIMENT,
    files.PE_TYPES,
    pages.MISSES,
    pages.FAULTS,
    start.EXPERIMENT,
]

# Chapter 6
ACCELERATORS: list[Experiment] = [batches.EXPERIMENT, stream_chains.EXPERIMENT]

# Chapter 7
SWITCHING: list[Experiment] = [
    suspended.EXPERIMENT,
    slices.EXPERIMENT,
    pairs.EXPERIMENT,
]

# Chapter 8
SYSTEM: list[Experiment] = [
    scalability.EXPERIMENT,
    efficiency.EXPERIMENT,
    image_chains.EXPERIMENT,
    sharing.EXPERIMENT,
]

EXPERIMENTS = [*BASICS, *ACCELERATORS, *SWITCHING, *SYSTEM]
