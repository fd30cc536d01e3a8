# SPDX-License-Identifier: GPL-2.0-or-later
"""The code behind `./skerry`; cli.py is the place to start reading."""
