# SPDX-License-Identifier: GPL-2.0-or-later
"""GDB's view of Skerry. Importing a module registers its commands."""
