# SPDX-License-Identifier: GPL-2.0-or-later
"""The stack core's assembler and disassembler: `skerry as` and `skerry dis`."""
