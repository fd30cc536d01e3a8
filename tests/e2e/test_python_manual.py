# SPDX-License-Identifier: GPL-2.0-or-later
"""docs/python.md: its examples are run, and its tables name what there is."""

import os
import re
import sys
from pathlib import Path

import pytest

import skerry
from support.commands import ROOT, execute
from support.tutorial import follow

PAGE = "docs/python.md"
pytestmark = pytest.mark.thorough


@pytest.fixture(autouse=True)
def _reader(tmp_path, monkeypatch):
    """As the page says for a checkout, with the Python that has pytest"""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tools"))
    monkeypatch.setenv("PYTEST_PLUGINS", "skerry.pytest_plugin")
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(ROOT / "build/pycache"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("PYTEST_ADDOPTS", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "docs").symlink_to(ROOT / "docs")


@pytest.mark.parametrize("section", ["A first script", "Errors", "Tests with pytest"])
def test_the_example(section, tmp_path):
    follow(PAGE, tmp_path, section)


@pytest.mark.long
def test_the_sweep_draws_its_plot(tmp_path):
    follow(PAGE, tmp_path, "A sweep")
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


def test_the_sweep_follows_the_board_s_key(tmp_path):
    execute(["python", "docs/examples/sweep.py", "a.csv"], tmp_path).check()
    _, *lines = (tmp_path / "a.csv").read_text().splitlines()
    assert len(lines) == 8
    for cost, whole, logic in (map(float, line.split(",")) for line in lines):
        assert whole > logic == pytest.approx(128 * cost / 1000)


def test_a_failure_s_command_repeats_it_with_the_seed_that_was_drawn(tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('word', ['x y'])\n"
        "def test_it(skerry_machine, word):\n"
        "    count = skerry_machine.run('seq 9 | wc').count('time_ns')\n"
        "    pytest.fail(f'took {count}')\n"
    )
    first = execute(["pytest", "--skerry-seed=random", "a b"], tmp_path)
    again = re.search(r"^again: (pytest --skerry-seed=[1-9].*)", first.out, re.M)
    second = execute(["sh", "-c", again[1]], tmp_path)
    assert (first.status, second.status) == (1, 1)
    assert re.search(r"Failed: took \d+\n", first.out)[0] in second.out


def test_the_page_has_every_name():
    text = (ROOT / PAGE).read_text()
    members = [*vars(skerry.Machine), *vars(skerry.Result)]
    members += [*skerry.Result.__annotations__, *skerry.Options.__annotations__]
    for name in [*skerry.__all__, *members]:
        assert name.startswith("_") or re.search(rf"`(\w+\.)?{name}\b", text), name
