# SPDX-License-Identifier: GPL-2.0-or-later
"""Installs what a checkout needs, and builds it. Start with build.py."""
