# SPDX-License-Identifier: GPL-2.0-or-later
"""The experiments, in the order of the thesis."""

from . import calls
from .experiment import Experiment

# Chapters 3 to 5
BASICS: list[Experiment] = [calls.EXPERIMENT]

# Chapter 6
ACCELERATORS: list[Experiment] = []

# Chapter 7
SWITCHING: list[Experiment] = []

# Chapter 8
SYSTEM: list[Experiment] = []

EXPERIMENTS = [*BASICS, *ACCELERATORS, *SWITCHING, *SYSTEM]
