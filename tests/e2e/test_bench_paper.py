# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench --paper`: its verdicts, its files and its experiments."""

import re
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from skerry.bench import command as bench
from skerry.bench.paper import command
from skerry.bench.paper.catalogue import EXPERIMENTS
from skerry.bench.paper.experiment import Experiment, Finding, Panel, Table, Trend
from skerry.bench.paper.lab import Lab
from skerry.bench.paper.page import FILES, PAGE
from skerry.building import packages, requirements
from skerry.errors import SkerryError
from support.commands import ROOT
from test_docs import anchors

PNG = b"\x89PNG"


def grows(data):
    first, last = data.numbers("cost")
    return Finding(None if first == last else first < last, f"{first:g} to {last:g}")


def made_up(name, *costs):
    records = [{"way": f"a|{at}", "cost": cost} for at, cost in enumerate(costs)]
    return Experiment(
        name,
        "1.2",
        f"The {name}",
        "A method.",
        {"way": "Way", "cost": "Instructions"},
        lambda lab: [lambda record=record: [record] for record in records],
        (Panel("way", "cost"),),
        (Trend("It grows.", "More", grows, "A cause.", "A tie.", "It falls."),),
        (Table(("way",), ("cost",)),),
    )


def failing(name):
    def run():
        raise SkerryError("the guest found wrong data")

    return replace(made_up(name), runs=lambda lab: [run])


def must_not_run(name):
    return replace(made_up(name), runs=lambda lab: pytest.fail("it has run"))


@pytest.fixture
def evaluate(monkeypatch, tmp_path):
    """The command with other experiments, and with no machine and no Matplotlib."""
    plots = SimpleNamespace(draw=lambda experiment, data, path: path.write_bytes(PNG))
    monkeypatch.setitem(sys.modules, "skerry.bench.paper.plots", plots)
    monkeypatch.setattr(packages, "make_importable", lambda requirements: None)
    products = SimpleNamespace(directory=tmp_path)
    monkeypatch.setattr(command.build, "update", lambda *targets: products)
    monkeypatch.chdir(tmp_path)

    def main(experiments, *arguments):
        monkeypatch.setattr(command, "EXPERIMENTS", experiments)
        return bench.main(["--paper", *arguments])

    return main


def contents(directory):
    files = (each for each in directory.rglob("*") if each.is_file())
    return {str(each.relative_to(directory)): each.read_bytes() for each in files}


def test_a_verdict_follows_from_the_data(evaluate, tmp_path):
    experiments = [made_up("rise", 1, 2500.5), made_up("fall", 2, 0.12345)]
    experiments.append(made_up("tie", 3, 3))
    assert evaluate(experiments, "--output", "mes résultats/new") == 0

    files = contents(tmp_path / "mes résultats/new")
    rise, fall, tie = (files.pop(f"{FILES}/{e.name}.md").decode() for e in experiments)
    assert "| It grows. | More | 1 to 2500.5 | Agrees |\n" in rise
    assert "| a\\|1 | 2,500 |\n" in rise
    assert "| 2 to 0.123 | **Differs.** *Likely cause:* A cause. |" in fall
    assert "| It grows. | More | 3 to 3 | **Undecided.** A tie. |\n" in tie
    assert (
        "| [The rise](evaluation/rise.md) | `rise` | 1.2 |  | 1 | 0 | 0 |\n"
        "| [The fall](evaluation/fall.md) | `fall` | 1.2 | It falls. | 0 | 1 | 0 |\n"
        "| [The tie](evaluation/tie.md) | `tie` | 1.2 |  | 0 | 0 | 1 |\n"
        "| All claims |  |  |  | 1 | 1 | 1 |\n"
    ) in files.pop(PAGE).decode()
    assert files == {
        "evaluation/rise.csv": b"way,cost\na|0,1\na|1,2500.5\n",
        "evaluation/fall.csv": b"way,cost\na|0,2\na|1,0.123\n",
        "evaluation/tie.csv": b"way,cost\na|0,3\na|1,3\n",
        "evaluation/tie.png": PNG,
        "evaluation/rise.png": PNG,
        "evaluation/fall.png": PNG,
    }


def test_experiments_that_are_not_run_or_fail_keep_their_results(
    evaluate, tmp_path, capfd
):
    evaluate([made_up(name, 1, 2) for name in "abc"], "--output=.")
    # As a spreadsheet saves it
    (tmp_path / "evaluation/a.csv").write_bytes(
        b"\xef\xbb\xbfway,cost\r\nx,3\r\ny,4\r\n"
    )
    (tmp_path / "evaluation/notes.txt").write_text("mine")

    again = [must_not_run("a"), failing("b"), made_up("c", 5, 6)]
    assert evaluate(again, "b", "--output=.", "c") == 125
    assert "b failed: the guest found wrong data" in capfd.readouterr().err
    for name, figures in {"a": "3 to 4", "b": "1 to 2", "c": "5 to 6"}.items():
        assert figures in (tmp_path / f"evaluation/{name}.md").read_text()
        assert f"(evaluation/{name}.md)" in (tmp_path / PAGE).read_text()
    assert (tmp_path / "evaluation/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "damaged", [b"", b"way\nx\n", b"way,cost\nx\n", b"way,cost\nx,y\nz,1\n", b"\xff"]
)
def test_earlier_data_that_are_of_no_use_are_refused(evaluate, tmp_path, damaged):
    evaluate([made_up("a", 1, 2)], "--output=.")
    (tmp_path / "evaluation/a.csv").write_bytes(damaged)
    with pytest.raises(SkerryError, match=r'a\.csv does not hold .* run "a" too'):
        evaluate([must_not_run("a"), must_not_run("b")], "--output=.", "b")


@pytest.mark.parametrize(
    ("file", "arguments", "cause"),
    [
        ("out", ["--output=out"], "out is not a directory"),
        ("out", ["--output=out/below"], "cannot write to out/below: Not a directory"),
        ("out/evaluation", ["--output=out"], "out/evaluation is not a directory"),
        ("out/evaluation.md", ["--output=out"], "evaluation.md is not from an earlier"),
        ("out/evaluation/a.png", ["--output=out"], "a.png is not from an earlier run"),
        ("other", ["--output="], "--output is empty"),
        ("other", ["--output=out", "b"], 'no experiment "b"; there are a$'),
        ("other", ["--json"], "has no --json"),
    ],
)
def test_a_mistake_is_reported_before_any_run_and_nothing_is_lost(
    evaluate, tmp_path, file, arguments, cause
):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("mine")
    with pytest.raises(SkerryError, match=cause):
        evaluate([must_not_run("a")], *arguments)
    assert contents(tmp_path) == {file: b"mine"}


def test_a_foreign_report_beside_earlier_results_is_kept(evaluate, tmp_path):
    evaluate([made_up("a", 1, 2)], "--output=.")
    (tmp_path / "evaluation/a.md").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(SkerryError, match=r"a\.md is not from an earlier run"):
        evaluate([must_not_run("a")], "--output=.")
    assert contents(tmp_path) == before


def test_output_needs_paper():
    with pytest.raises(SkerryError, match="--output needs --paper"):
        bench.main(["--output=out"])


def test_no_figure_of_ours_is_called_cycles():
    for each in EXPERIMENTS:
        labels = [*each.columns.values(), *(panel.y_label for panel in each.panels)]
        assert "cycle" not in " ".join(labels).lower(), each.name


def check_pages(directory):
    results = [(each, command.earlier_data(directory, each)) for each in EXPERIMENTS]
    assert [each.name for each, data in results if not data] == []
    for file, fresh in command.documents(results).items():
        text = (directory / file).read_text(encoding="utf-8")
        assert text == fresh, "run ./skerry bench --paper --output docs NAME"
        for gap in ("The cause is not known", "**Undecided.** |", "Not so here"):
            assert gap not in text, file


def test_the_manuals_pages_are_those_of_their_data():
    check_pages(ROOT / "docs")


def test_every_link_of_a_report_leads_to_a_file_and_a_heading():
    folder = ROOT / "docs" / FILES
    for each in EXPERIMENTS:
        text = (folder / f"{each.name}.md").read_text(encoding="utf-8")
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            assert (folder / file).is_file(), each.name
            assert not anchor or anchor in anchors(folder / file), each.name


@pytest.mark.thorough
def test_each_experiment_runs_cut_down_and_one_is_drawn(build_dir, tmp_path):
    packages.make_importable(requirements.PYTHON_PLOTS)
    from skerry.bench.paper.plots import draw

    results = list(command.measure(Lab(build_dir, cut_down=True), EXPERIMENTS))
    assert [each.name for each, _ in results] == [each.name for each in EXPERIMENTS]
    for experiment, data in results:
        assert {frozenset(each) for each in data.records} == {
            frozenset(experiment.columns)
        }
    experiment, data = results[0]
    draw(experiment, data, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(PNG)


@pytest.mark.long
def test_the_whole_evaluation_runs_and_each_difference_has_a_cause(tmp_path):
    assert bench.main(["--paper", f"--output={tmp_path}"]) == 0
    check_pages(tmp_path)
    for each in EXPERIMENTS:
        assert (tmp_path / f"evaluation/{each.name}.png").read_bytes().startswith(PNG)
