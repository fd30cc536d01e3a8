# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench --paper`: the thesis's experiments that exact counts can answer."""
