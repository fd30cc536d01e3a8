# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes what pip and `meson install` install; stage.py is the place to start."""
