# SPDX-License-Identifier: GPL-2.0-or-later
"""One module for each command of `skerry`, with those that only it uses."""
