# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures that boot machines for a test (docs/python.md).

pytest loads this wherever Skerry is installed, so it imports little until then.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import shlex
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Unpack

import pytest

import skerry

if TYPE_CHECKING:
    import pluggy

# Seconds for each call, so that a hang fails its test
TIMEOUT = 60
RANDOM_SEEDS = range(1, 10**6)


def _seed(text: str) -> int | None:
    from .options import MAX_SEED, whole_number

    if text == "none":
        return None
    if text == "random":
        return random.SystemRandom().choice(RANDOM_SEEDS)
    try:
        return whole_number(0, MAX_SEED)(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f'{error}, "random" or "none"') from None


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("skerry").addoption(
        "--skerry-seed",
        metavar="N|random|none",
        type=_seed,
        default=0,
        help="the seed of each Skerry machine that does not name one (default: 0)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "skerry(**options): keywords of skerry.Machine, for the fixtures"
    )


@pytest.fixture
def skerry_machine_factory(
    request: pytest.FixtureRequest,
) -> Iterator[Callable[..., skerry.Machine]]:
    """Takes the keywords of skerry.Machine. The machines end with the test."""
    marked: skerry.Options = {"timeout": TIMEOUT}
    for mark in reversed(list(request.node.iter_markers("skerry"))):
        if mark.args:
            raise skerry.SkerryError("pytest.mark.skerry takes only keywords")
        marked.update(mark.kwargs)

    with contextlib.ExitStack() as machines:

        def start(**keywords: Unpack[skerry.Options]) -> skerry.Machine:
            options = marked | keywords
            if not options.get("parallel"):
                options.setdefault("seed", request.config.getoption("skerry_seed"))
            return machines.enter_context(skerry.Machine(**options))

        yield start


@pytest.fixture
def skerry_machine(
    skerry_machine_factory: Callable[..., skerry.Machine],
) -> skerry.Machine:
    """A machine that has just booted, with the options of pytest.mark.skerry."""
    return skerry_machine_factory()


# Debian 12's pytest has only this kind of wrapper, and would not start with the other.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pluggy.Result[pytest.TestReport], None]:
    report = (yield).get_result()
    if report.failed and "skerry_machine_factory" in getattr(item, "fixturenames", ()):
        seed = item.config.getoption("skerry_seed")
        path = os.path.relpath(item.path, item.config.invocation_params.dir)
        test = "::".join([path, *item.nodeid.split("::", 1)[1:]])
        option = f"--skerry-seed={'none' if seed is None else seed}"
        again = f"again: {shlex.join(['pytest', option, test])}"
        if add_section := getattr(report.longrepr, "addsection", None):
            add_section("skerry", again)  # which JUnit XML gets too
        else:
            report.sections.append(("skerry", again))
