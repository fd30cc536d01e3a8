# SPDX-License-Identifier: GPL-2.0-or-later
"""The tutorials of docs/extending.md, in a copy of the checkout that they change.

SKERRY_UPDATE_DOCS=1 ./skerry test --long extending    writes their output anew.
"""

import shutil
import sys

import pytest

from skerry.building.build import Products
from skerry.paths import venv_dir
from skerry.steps import Stamp
from support.commands import ROOT, execute
from support.tutorial import PLACES, follow

PAGE = "docs/extending.md"
BUILD_LIMIT = 3600


def share_venv(venv):
    """The stamp names its own place. Without one, all would be installed again."""
    venv.mkdir(parents=True)
    for entry in venv_dir().iterdir():
        if entry.name != "created":
            (venv / entry.name).symlink_to(entry)
    Stamp(venv / "created", str(venv), sys.version_info[:2]).write()


@pytest.fixture
def checkout(build_dir, monkeypatch):
    """It has the same place each time, so that ccache knows its objects."""
    copy = build_dir / "tests/e2e/checkout"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", ".*"))
    share_venv(copy / "build/venv")
    monkeypatch.delenv("SKERRY_BUILD", raising=False)
    monkeypatch.delenv("CMOCKA_MESSAGE_OUTPUT", raising=False)
    yield copy
    shutil.rmtree(copy)


@pytest.mark.thorough
def test_a_system_call_and_a_command_without_qemu(checkout, build_dir, monkeypatch):
    monkeypatch.setenv("SKERRY_QEMU", str(Products(build_dir).path("qemu")))
    for section in ("Adding a system call", "Adding a DTU command"):
        follow(PAGE, checkout, section, volatile=PLACES)


@pytest.mark.long
def test_the_whole_page_with_a_qemu_of_its_own(checkout, monkeypatch):
    monkeypatch.delenv("SKERRY_QEMU", raising=False)
    first_run = [checkout / "skerry", "run", "-c", "true"]
    assert execute(first_run, checkout, time_limit=BUILD_LIMIT).status == 0
    follow(PAGE, checkout, volatile=PLACES)
