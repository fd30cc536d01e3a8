# SPDX-License-Identifier: GPL-2.0-or-later
"""Skerry's own suite, fuzzers and linter, and the workloads that they run."""
