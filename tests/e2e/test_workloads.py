# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's programs, unpatched: each gives what the same binary does on the host."""

import contextlib
import shlex
import shutil
import sqlite3
import tarfile
from pathlib import Path

import pytest

from skerry.checking import workloads
from skerry.checking.workloads import (
    KIB,
    SOURCES,
    WORKLOADS,
    Workload,
    program,
)
from support.commands import Argument, Run, on_host
from support.sweeps import long
from support.terminal import CTRL_C, CTRL_D, OpenTerminal, Terminal

SH_PROMPT = "~ # "
ESCAPE, UP = "\x1b", "\x1b[A"

# More than LevelDB's write buffer holds, so that its second thread writes tables
MANY_ENTRIES = 12_000

SCHEMA = """
    PRAGMA journal_mode = {mode};
    CREATE TABLE entries (id INTEGER PRIMARY KEY, value TEXT);
    CREATE INDEX by_value ON entries (value);
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT 5000)
    INSERT INTO entries SELECT n, printf('%.*c%d', n % 700, 'x', n) FROM numbers;
    BEGIN; DELETE FROM entries; ROLLBACK;
    DELETE FROM entries WHERE id % 3 = 0;
    VACUUM;
"""
INSPECTION = """
    PRAGMA mmap_size = 10000000;
    PRAGMA integrity_check;
    SELECT count(*), sum(id), sum(length(value)) FROM entries;
"""


def sh(line: str) -> str:
    return shlex.join(["sh", "-c", line])


def adding(*files: Path) -> list[Argument]:
    return [f"--add={file}" for file in files]


def installed(name: str, directory: Path) -> Path:
    return Path(shutil.copy(program(name), directory))


@pytest.mark.also_on_cores(1)
@pytest.mark.parametrize("name", ["scripts.sh", long("more-scripts.sh")])
def test_sh_runs_scripts(run: Run, tmp_path: Path, name: str) -> None:
    script = Path(shutil.copy(SOURCES / name, tmp_path))
    expected = on_host(f"sh {name} 2>&1", tmp_path)
    assert expected.endswith("\ndone\n")
    assert run(f"sh {name} 2>&1", *adding(script)).check() == expected


@pytest.fixture(scope="module")
def inputs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("inputs")
    workloads.make_inputs(directory)
    return directory


@pytest.mark.long
def test_the_inputs_have_the_sizes_of_the_thesis(inputs: Path) -> None:
    sizes = sorted(file.stat().st_size // KIB for file in inputs.glob("files/*"))
    assert (sizes[0], sizes[-1], sum(sizes)) == (128, 8192, 16 * KIB)
    for name, size in {"hashed": 512, "unsorted": 256, "text": 1024}.items():
        assert (inputs / name).stat().st_size == size * KIB
    assert len(set((inputs / "unsorted").read_text().splitlines())) == 408
    assert [len([*each.iterdir()]) for each in inputs.glob("tree/*")] == [40] * 24
    assert (inputs / "entries.sql").read_text().count("INSERT") == 32


def command_of(workload: Workload) -> str:
    return " | ".join(map(shlex.join, workload.stages)) + " > output"


@pytest.mark.long
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_a_workload_of_the_thesis_gives_the_hosts_result(
    run: Run, inputs: Path, tmp_path: Path, workload: Workload
) -> None:
    """The host judges what the guest has left, from Skerry's shell and from sh."""
    command, home = command_of(workload), tmp_path / "home"
    # With --get, each of SQLite's fsyncs saves all of /home.
    unused = [] if "tar" in command else ["files*"]
    shutil.copytree(inputs, home, ignore=shutil.ignore_patterns(*unused))
    guest = shutil.copytree(home, tmp_path / "guest")
    (home / "host/run").mkdir(parents=True)
    expected = on_host(f"{command} && {workload.summary}", home / "host/run")
    assert expected.strip() not in ("", "0")

    line = "mkdir -p home/guest/shell home/guest/sh && cd home/guest/shell && "
    line += f"{command} && cd ../sh && {sh(command)}"
    assert run(line, f"--add={guest}:home", "--get=home/guest:home/guest").check() == ""
    for shell in ("shell", "sh"):
        assert on_host(workload.summary, home / "guest" / shell) == expected


@pytest.mark.long
def test_another_tar_reads_the_guests_compressed_archive(
    run: Run, inputs: Path, tmp_path: Path
) -> None:
    names = ["files/0", "files/3", "text"]
    line = f"tar czf packed.tgz -C inputs {' '.join(names)}"
    run(line, f"--add={inputs}:inputs", "--get=packed.tgz").check()
    with tarfile.open(tmp_path / "packed.tgz", "r:gz") as archive:
        contents = {each.name: archive.extractfile(each).read() for each in archive}
    assert contents == {name: (inputs / name).read_bytes() for name in names}


@pytest.mark.long
@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_sqlite_databases_go_both_ways(run: Run, tmp_path: Path, mode: str) -> None:
    (tmp_path / "fill.sql").write_text(SCHEMA.format(mode=mode))
    (tmp_path / "inspect.sql").write_text(INSPECTION)
    files = [installed("sqlite", tmp_path), *tmp_path.glob("*.sql")]
    filled = on_host("./sqlite host.db fill.sql", tmp_path)
    expected = on_host("./sqlite host.db inspect.sql", tmp_path)
    assert "\nok\n3334|" in expected

    line = "./sqlite guest.db fill.sql && ./sqlite host.db inspect.sql"
    guest = run(line, *adding(*files), "--add=host.db", "--get=guest.db")
    assert guest.check() == filled + expected
    assert on_host("./sqlite guest.db inspect.sql", tmp_path) == expected


@pytest.mark.long
@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_sqlite_writers_lose_no_update(run: Run, tmp_path: Path, mode: str) -> None:
    with contextlib.closing(sqlite3.connect(tmp_path / "shared.db")) as database:
        database.executescript(
            f"PRAGMA journal_mode = {mode}; CREATE TABLE counter AS SELECT 0 AS n"
        )
    (tmp_path / "add.sql").write_text("UPDATE counter SET n = n + 1;\n" * 100)
    line = sh("for i in 1 2 3; do ./sqlite shared.db add.sql & done; wait")
    options = "--add=shared.db", "--add=add.sql", "--get=.:after"
    run(line, *adding(program("sqlite")), *options).check()

    with contextlib.closing(sqlite3.connect(tmp_path / "after/shared.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT n FROM counter").fetchall() == [(300,)]


@pytest.mark.long
@pytest.mark.parametrize("count", [512, MANY_ENTRIES])
def test_leveldb_databases_go_both_ways(run: Run, tmp_path: Path, count: int) -> None:
    leveldb, verdict = installed("leveldb", tmp_path), f"{count} entries ok\n"
    assert on_host(f"./leveldb fill host {count}", tmp_path) == verdict

    line = f"./leveldb fill guest {count} && ./leveldb check host {count}"
    guest = run(line, *adding(leveldb), "--add=host", "--get=guest")
    assert guest.check() == 2 * verdict
    assert any(tmp_path.glob("guest/*.ldb")) == (count == MANY_ENTRIES)
    assert on_host(f"./leveldb check guest {count}", tmp_path) == verdict


@pytest.mark.long
def test_lua_prints_what_it_does_on_the_host(run: Run, tmp_path: Path) -> None:
    files = installed("lua", tmp_path), shutil.copy(SOURCES / "tour.lua", tmp_path)
    expected = on_host("./lua tour.lua", tmp_path)
    assert expected.endswith("\ndone\n")
    assert run("./lua tour.lua", *adding(*files)).check() == expected


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--seed=1"]], ids=["clock", "seed"])
def test_cxx_has_exceptions_and_threads(
    run: Run, tmp_path: Path, options: list[str]
) -> None:
    threads = installed("threads", tmp_path)
    expected = on_host("./threads", tmp_path)
    assert expected.endswith("\nread x\n")
    assert run("./threads", *adding(threads), *options).check() == expected


def answer(session: Terminal, line: str) -> list[str]:
    """Type a line at the prompt of sh, and return what follows its echo."""
    session.send(f"{line}\r")
    session.expect("\n")
    return session.expect(SH_PROMPT).splitlines()


@pytest.mark.long
def test_sh_is_interactive(terminal: OpenTerminal) -> None:
    session = terminal("run")
    session.expect()
    session.send("sh\r")
    assert "job control" not in session.expect(SH_PROMPT)
    assert answer(session, "echo $((6 * 7)) | tr 4 X") == ["X2"]
    assert answer(session, UP) == ["X2"]
    assert answer(session, "stty si\x7f\x7fsize") == ["24 80"]

    # Ctrl-C ends the foreground job, and neither sh nor its background job.
    answer(session, "sleep 1000 &")
    session.send("sh -c 'echo $((1 + 1))nd; exec sleep 1000'\r")
    session.expect("2nd")
    session.send(CTRL_C)
    session.expect(SH_PROMPT)
    assert answer(session, "echo $?") == ["130"]
    assert "Running" in answer(session, "jobs")[0]
    assert "143" in answer(session, "kill %1; wait $!; echo $?")

    session.send(CTRL_D)
    session.expect()
    session.send("exit 5\r")
    assert session.wait() == 5


@pytest.mark.long
def test_vi_edits_a_file(terminal: OpenTerminal, tmp_path: Path) -> None:
    (tmp_path / "notes").write_text("".join(f"line {n}\n" for n in range(1, 101)))
    session = terminal("run", "--add=notes", "--get=notes:edited", "-c", "vi notes")
    screen = session.expect("notes 1/100")
    assert "line 23" in screen
    assert "line 24" not in screen

    session.send("/line 50\r")
    session.expect("50/100")
    session.send(f"ddOinserted{ESCAPE}")
    session.expect("- notes [Modified] 50/100")
    session.send(UP)
    session.expect("49/100")
    session.send("x:!echo $((6 * 7))nd\r")
    session.expect("42nd")
    session.expect("[Hit return to continue]")
    session.send("\r")
    session.expect("49/100")
    session.send(":wq\r")
    assert session.wait() == 0
    assert session.modes() == session.initial_modes

    lines = (tmp_path / "edited").read_text().splitlines()
    assert (len(lines), lines[48:51]) == (100, ["line 4", "inserted", "line 51"])


@pytest.mark.long
@pytest.mark.parametrize("line", ["less book", "cat book | less"])
def test_less_pages_and_searches(
    terminal: OpenTerminal, tmp_path: Path, line: str
) -> None:
    (tmp_path / "book").write_text("".join(f"<{n}>\n" for n in range(1, 5001)))
    session = terminal("run", "--add=book", "-c", line)
    session.expect("<23>")
    session.send(" ")
    assert "<24>" not in session.expect("\x1b[0;0H")
    session.expect("<46>")
    # less is in line mode between keys, and places the cursor once it has left that.
    session.send("/<2500>")
    session.expect(f"{ESCAPE}[24;8H")
    session.send("\r")
    session.expect("<2522>")
    session.send("G")
    session.expect("<5000>")
    session.send("q")
    assert session.wait() == 0
