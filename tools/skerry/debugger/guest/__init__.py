# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads what the DTUs, the kernel and the servers hold. Start with system.py."""
