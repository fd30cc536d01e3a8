# SPDX-License-Identifier: GPL-2.0-or-later
"""What the end-to-end tests share. Their fixtures are in conftest.py."""

import pytest

# So that a failed assertion shows its values here too
pytest.register_assert_rewrite(
    "support.batch",
    "support.commands",
    "support.dialogue",
    "support.gdb_driver",
    "support.terminal",
)
