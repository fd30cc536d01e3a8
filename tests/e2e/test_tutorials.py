# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual's transcripts are what its commands print.

SKERRY_UPDATE_DOCS=1 ./skerry test --thorough tutorials    writes them anew.
"""

import pytest

from support.commands import ROOT
from support.tutorial import PLACES, follow, matches


@pytest.mark.thorough
def test_the_readme(tmp_path):
    follow("README.md", tmp_path)


@pytest.mark.thorough
def test_the_tour(tmp_path):
    follow("docs/tour.md", tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("section", ["A crash", "A deadlock", "A system call"])
def test_debugging(section, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    follow("docs/debugging.md", tmp_path, section, volatile=PLACES)


@pytest.mark.parametrize(
    ("shown", "output", "agrees"),
    [
        ("a ... c\n", "a b b c\n", True),
        ("a ... c\n", "a b\nb c\n", False),
        ("a\n...\nc\n", "a\nb\nb\nc\n", True),
        ("a\n...\nc\n", "a\nc\nd\n", False),
        ("a.c\n", "abc\n", False),
        ("", "a\n", False),
    ],
)
def test_only_an_ellipsis_stands_for_other_output(shown, output, agrees):
    assert matches(shown, output) == agrees
