# SPDX-License-Identifier: GPL-2.0-or-later
"""From options to a QEMU that runs, and to its end. Start with launch.py."""
