# SPDX-License-Identifier: GPL-2.0-or-later
"""Whatever an image holds, copying from it writes only below the destination."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.commands import Run, Skerry, execute
from support.crafted_disk import ROOT_INODE, CraftedDisk
from support.terminal import OpenTerminal

pytestmark = pytest.mark.thorough

Build = Callable[..., CraftedDisk]

LEADS_OUT = "a symbolic link from a guest that leads out of its directory"


def snapshot(top: Path) -> dict[Path, object]:
    return {
        path: (status.st_mode, status.st_size, status.st_ctime_ns, status.st_nlink)
        for path in [top, *top.rglob("*")]
        for status in [path.lstat()]
    }


@pytest.fixture
def outside(tmp_path: Path) -> Iterator[Path]:
    """A directory with a file `victim`. The test fails if either changes."""
    directory = tmp_path / "outside"
    directory.mkdir()
    (directory / "victim").write_text("safe")
    before = snapshot(directory)
    yield directory
    assert snapshot(directory) == before


@pytest.fixture
def build(image_tool: Path, tmp_path: Path) -> Build:
    """Makes `a.disk` of the image tool's entries. The host file `f` has data."""
    (tmp_path / "f").write_text("data")
    (tmp_path / "f").chmod(0o755)

    def command(*entries: str | Path) -> CraftedDisk:
        execute([image_tool, "build", "a.disk", *entries], tmp_path).check()
        return CraftedDisk(tmp_path / "a.disk")

    return command


def link_a_directory_twice(disk: CraftedDisk) -> None:
    disk.add(ROOT_INODE, b"again", disk.inode(b"d"))


def put_a_directory_into_itself(disk: CraftedDisk) -> None:
    disk.add(disk.inode(b"d"), b"again", disk.inode(b"d"))


def name_the_root(disk: CraftedDisk) -> None:
    disk.add(ROOT_INODE, b"again", ROOT_INODE)


def cut_off_a_cycle(disk: CraftedDisk) -> None:
    disk.move(b"d", b"d", disk.inode(b"sub"))


def renaming(name: bytes, new_name: bytes) -> Callable[[CraftedDisk], None]:
    return lambda disk: disk.move(name, new_name)


CRAFTS = [
    (renaming(b"d", b".."), "has a malformed entry"),
    (renaming(b"d", b"."), "has a malformed entry"),
    (renaming(b"d", b""), "has a malformed entry"),
    (renaming(b"d", b"/"), "has a malformed entry"),
    (renaming(b"d", b"..\0"), "has a malformed entry"),
    (renaming(b"d", b"link\0"), "has a malformed entry"),
    (renaming(b"d", b"n" * 256), "has a malformed entry"),
    (renaming(b"file", b"../outside/victim"), "has a malformed entry"),
    (renaming(b"file", b"link/victim"), "has a malformed entry"),
    (renaming(b"d", b"link"), "has two entries of one name"),
    (renaming(b"file", b"pointer"), "has two entries of one name"),
    (link_a_directory_twice, "has the wrong number of links"),
    (put_a_directory_into_itself, "has the wrong parent"),
    (name_the_root, "has the wrong number of links"),
    (cut_off_a_cycle, "is cut off from the root"),
]


def test_a_crafted_image_is_refused_before_anything_is_written(
    build: Build, image_tool: Path, skerry: Skerry, outside: Path, tmp_path: Path
) -> None:
    entries = ["file", "d/victim", "f", "directory", "d/sub", "755"]
    entries += ["file", "file", "f", "symlink", "link", "../outside"]
    entries += ["symlink", "pointer", "../outside/victim"]
    for craft, cause in CRAFTS:
        disk = build(*entries)
        craft(disk)
        disk.save()
        result = execute([image_tool, "extract", "a.disk", "/", "out"], tmp_path)
        assert (result.status, result.err.endswith(cause + "\n")) == (1, True), cause
    for command in (
        ["fs", "extract", "a.disk", ".", "out"],
        ["run", "--disk", "a.disk", "--get", ".:out", "-c", ""],
    ):
        result = skerry(*command)
        assert (result.status, "damaged" in result.err) == (125, True)
    assert sorted(os.listdir(tmp_path)) == ["a.disk", "f", "outside"]

    # It was the names that were refused, and not the crafting.
    disk = build(*entries)
    disk.move(b"d", b"... \\\n")
    disk.save()
    skerry("fs", "extract", "a.disk", ".", "out").check()
    assert (tmp_path / "out/... \\\n/victim").read_text() == "data"


def test_modes_and_holes_cost_the_host_nothing(
    build: Build, skerry: Skerry, tmp_path: Path
) -> None:
    names = ["setid", "sparse", "vast"]
    files = [word for name in names for word in ("file", f"d/{name}", "f")]
    disk = build(*files, "device", "d/memory", "1:1")
    disk.set(disk.inode(b"d"), "mode", stat.S_IFDIR | 0o7755)
    disk.set(disk.inode(b"setid"), "mode", stat.S_IFREG | 0o7755)
    disk.set(disk.inode(b"sparse"), "size", 1 << 40)
    disk.set(disk.inode(b"vast"), "size", (1 << 63) - 1)
    disk.save()

    result = skerry("fs", "extract", "a.disk", "d", "out")

    out = tmp_path / "out"
    assert "out/memory: a special file, left out" in result.err
    # Few file systems take the largest size.
    assert (out / "vast").exists() != ("out/vast: File too large" in result.err)
    assert set(os.listdir(out)) - {"vast"} == {"setid", "sparse"}
    assert (out / "sparse").stat().st_size == 1 << 40
    assert sum(path.stat().st_blocks for path in out.iterdir()) < 1000
    for path in (out, out / "setid"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o755
    (out / "sparse").unlink()
    (out / "vast").unlink(missing_ok=True)


def test_a_link_from_an_earlier_run_is_not_followed(
    run: Run, skerry: Skerry, outside: Path, tmp_path: Path
) -> None:
    plant = f"ln -s {outside} d; ln -s ../outside/victim f; ln -s f g; ln -s d home"
    run(plant, "--get", ".:out").check()
    line = "mkdir d; echo x > d/victim; echo x > f; ln f g"
    result = run(line, "--disk", "a.disk", "--get", ".:out")
    assert result.status == 125
    assert result.err == "skerry: --get: out/d: Not a directory\n"
    assert (tmp_path / "out/g").read_text() == "x\n"

    run("ln -s ../outside/victim f; ln -s f g", "--get", ".:out").check()
    onto_links = [("f", "out/f"), ("f", "out/g"), ("f", "out/d"), ("d", "out/d")]
    for guest, host in [*onto_links, ("f", "out/d/"), ("f", "out/d/victim")]:
        result = skerry("fs", "extract", "a.disk", guest, host)
        assert (result.status, LEADS_OUT in result.err) == (125, True)
    for get in ("f:out/f", "/:out"):
        result = run("echo booted", "--get", get)
        assert (result.status, result.out, LEADS_OUT in result.err) == (125, "", True)


def test_a_link_from_the_same_run_is_not_followed(run: Run, outside: Path) -> None:
    line = f"mkdir a; ln -s {outside} a/d; echo x > f"
    gets = ["a:out", "f:out/d/victim", "f:out/d/", "a:out/d"]
    result = run(line, *(word for get in gets for word in ("--get", get)))
    assert result.status == 125
    assert result.err.count(LEADS_OUT) == 3


def test_the_users_own_links_still_lead_where_they_did(
    build: Build, skerry: Skerry, tmp_path: Path
) -> None:
    build("file", "f", "f")
    (tmp_path / "runs/5").mkdir(parents=True)
    (tmp_path / "latest").symlink_to("runs/5")
    (tmp_path / "runs/5/up").symlink_to("..")
    skerry("fs", "extract", "a.disk", "f", "latest").check()
    skerry("fs", "extract", "a.disk", "f", "runs/5/up").check()
    assert (tmp_path / "runs/5/f").read_text() == "data"
    assert (tmp_path / "runs/f").read_text() == "data"
    assert skerry("fs", "extract", "a.disk", "f", "/dev/stdout").check() == "data"


def test_looking_for_symbols_on_a_disk_writes_only_to_the_scratch_directory(
    build: Build,
    terminal: OpenTerminal,
    outside: Path,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    # Some names are what a listing makes of others.
    executables = ["\\012\\012", "\\012\n/x/victim", "\\000", "\\056\\056/up"]
    entries = [word for name in [*executables, "vast"] for word in ("file", name, "f")]
    entries += ["symlink", "\n\n/x", outside, "symlink", "\n\n/y", "x/victim"]
    disk = build(*entries)
    disk.set(disk.inode(b"vast"), "size", 1 << 40)
    disk.save()
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))

    # The statistics need the symbols before the boot.
    session = terminal("run", "--disk", "a.disk", "--stats", "stats.json")
    session.expect()
    (copies,) = tmp_path.glob("tmp/skerry-*/disk")
    assert not [path for path in copies.rglob("*") if path.is_symlink()]
    found = {path: path.stat().st_size for path in copies.rglob("*") if path.is_file()}
    assert found == {copies / "home" / name: len("data") for name in executables}

    session.send("exit\r")
    assert session.wait() == 0
    assert not os.listdir(tmp_path / "tmp")
    assert set(os.listdir(tmp_path)) == {"a.disk", "f", "outside", "stats.json", "tmp"}


@pytest.mark.parametrize("has_reader", [True, False])
def test_a_stalled_reader_of_the_trace_does_not_outlast_the_timeout(
    run: Run, tmp_path: Path, has_reader: bool
) -> None:
    os.mkfifo(tmp_path / "trace")
    with open(tmp_path / "trace" if has_reader else os.devnull, "rb+", 0):
        result = run("ls -R /; sleep 1000", "--trace", "trace", "--timeout", "1")
    cause = "its reader stalled" if has_reader else "no reader came"
    assert (result.status, cause in result.err) == (124 if has_reader else 125, True)
