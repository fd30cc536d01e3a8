# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`. Start with command.py."""
