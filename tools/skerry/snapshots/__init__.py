# SPDX-License-Identifier: GPL-2.0-or-later
"""Snapshots: the file, saving a machine into one, and resuming from it."""
