# SPDX-License-Identifier: GPL-2.0-or-later
"""What describes a machine: boards and manifests, read and checked."""
