# SPDX-License-Identifier: GPL-2.0-or-later
"""Backtraces made without GDB.

elf_code.py and frames.py find the rule of a frame, unwind.py follows the rules, and
lines.py words the result. stacks.py does all that for a VPE, and crashes.py decides
when.
"""
