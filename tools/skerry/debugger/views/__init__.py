# SPDX-License-Identifier: GPL-2.0-or-later
"""The guest's structures as lines of text: one `describe_` function a report."""
