# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures that use `./skerry` as a user would, always with a time limit.

Commands start in the test's `tmp_path`, so relative host paths lie there.

    skerry("fs", "ls", "a.disk")              any command
    run("cat", "--seed", "1", stdin=b"x")     one shell line, with options
    terminal("run", "--disk", "a.disk")       any command, on a pseudo-terminal
    debug("./subject", "--seed", "1")         one shell line, under GDB
    launcher("run", "-c", "true")             a command line, to start by hand
    build_dir                                 Meson's build directory
    programs                                  where it has built those of programs/
    image_tool                                the executable that makes disk files
    replace_product("helper", file)           later runs take this for the build's

A test that starts a command runs on each of its machines (support/machines.py).
"""

import contextlib
import json
import os
import re
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.commands import (
    ROOT,
    SKERRY,
    Argument,
    Launcher,
    Result,
    Run,
    Skerry,
    execute,
)
from support.gdb_driver import PROGRAMS, Gdb
from support.machines import Machine, is_long, is_thorough, machines_for
from support.terminal import OpenTerminal, Terminal


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ.get("SKERRY_BUILD", ROOT / "build/meson")).absolute()


@pytest.fixture(scope="session")
def programs(build_dir: Path) -> Path:
    return build_dir / "tests/e2e/programs"


@pytest.fixture(scope="session")
def image_tool(build_dir: Path) -> Path:
    return build_dir / "images/tool/skerry-image"


@pytest.fixture
def replace_product(
    build_dir: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> Callable[[str, Path], None]:
    """Runs get a build of their own, which has links to all the rest."""

    def replace(name: str, file: Path) -> None:
        own = tmp_path / "build"
        (own / "tools").mkdir(parents=True)
        for entry in build_dir.iterdir():
            if entry.name != "tools":
                (own / entry.name).symlink_to(entry)
        products = json.loads((build_dir / "tools/products.json").read_bytes())
        products[name] = str(file)
        (own / "tools/products.json").write_text(json.dumps(products))
        monkeypatch.setenv("SKERRY_BUILD", str(own))

    return replace


@pytest.fixture
def launcher(machine: Machine, tmp_path: Path) -> Launcher:
    return lambda *arguments: [SKERRY, *machine.apply(arguments, tmp_path)]


@pytest.fixture
def skerry(launcher: Launcher, machine: Machine, tmp_path: Path) -> Skerry:
    def command(*arguments: Argument, stdin: bytes = b"") -> Result:
        return execute(launcher(*machine.with_seed(arguments)), tmp_path, stdin)

    return command


@pytest.fixture
def run(skerry: Skerry) -> Run:
    def command(line: str, *options: Argument, stdin: bytes = b"") -> Result:
        return skerry("run", *options, "-c", line, stdin=stdin)

    return command


@pytest.fixture
def terminal(launcher: Launcher, tmp_path: Path) -> Iterator[OpenTerminal]:
    with contextlib.ExitStack() as stack:

        def command(*arguments: Argument) -> Terminal:
            opened = Terminal(launcher(*arguments), tmp_path)
            stack.callback(opened.close)
            return opened

        yield command


@pytest.fixture
def debug(
    launcher: Launcher, programs: Path, tmp_path: Path
) -> Iterator[Callable[..., Gdb]]:
    with contextlib.ExitStack() as stack:

        def start(line: str, *options: Argument) -> Gdb:
            named = dict.fromkeys(re.findall(r"\./([\w-]+)", line))
            adds = [f"--add={programs / name}" for name in named if name in PROGRAMS]
            gdb = Gdb(launcher("debug", *adds, *options, "-c", line), tmp_path)
            stack.callback(gdb.close)
            return gdb

        yield start


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--cores", type=int, help="as for `./skerry test`")
    parser.addoption("--set", action="append", default=[], help="likewise")
    parser.addoption("--seed", type=int, help="likewise")
    parser.addoption("--parallel", action="store_true", help="likewise")


def pytest_configure() -> None:
    # Commands would inherit what `nohup` or a script's `&` has us ignore. A handler
    # that does nothing keeps that for pytest, and an exec resets it.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "machine" in metafunc.fixturenames:
        metafunc.parametrize("machine", machines_for(metafunc.definition), ids=str)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if os.environ.pop("SKERRY_SLOW_FILE", None) == "true":
        for item in items:
            if not {"thorough", "long"} & {mark.name for mark in item.iter_markers()}:
                raise pytest.UsageError(
                    f"{item.name} is quick: take its file out of Meson's slow_tests"
                )
    for mark, is_wanted in [("thorough", is_thorough()), ("long", is_long())]:
        if not is_wanted:
            items[:] = [item for item in items if not item.get_closest_marker(mark)]


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    # A file may hold only sweeps. `./skerry test` fails if nothing at all ran.
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK
