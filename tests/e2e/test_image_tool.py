# SPDX-License-Identifier: GPL-2.0-or-later
"""The image tool, called as the launcher and the build call it."""

import os
import stat
import struct
from collections.abc import Callable
from pathlib import Path

import pytest

from support.commands import ROOT, Argument, Result, execute

Tool = Callable[..., Result]

SAMPLE = ROOT / "tests/unit/disk/version-1.disk"
MIB = 1 << 20


@pytest.fixture
def tool(image_tool: Path, tmp_path: Path) -> Tool:
    """The tool, in a directory that holds an empty `a.disk` and a file `f`."""

    def command(*arguments: Argument, stdin: bytes = b"") -> Result:
        return execute([image_tool, *arguments], tmp_path, stdin)

    command("new", "a.disk").check()
    (tmp_path / "f").write_text("data")
    return command


def describe(top: Path) -> dict[Path, object]:
    """Everything about a tree that a copy must keep."""
    described: dict[Path, object] = {}
    for path in [top, *top.rglob("*")]:
        status = path.lstat()
        content: object = None
        if path.is_symlink():
            content = path.readlink()
        elif path.is_file():
            content = (path.read_bytes(), status.st_nlink)
        # A link's nanoseconds say that it came out of an image.
        time = status.st_mtime_ns // (10**9 if path.is_symlink() else 1)
        described[path.relative_to(top)] = (status.st_mode, time, content)
    return described


def paths(listing: Result) -> list[str]:
    return [line.split(maxsplit=4)[4] for line in listing.check().splitlines()]


def assert_error(result: Result, message: str) -> None:
    assert (result.status, result.err) == (1, message + "\n")


def test_a_tree_comes_back_as_it_went_in(tool: Tool, tmp_path: Path) -> None:
    tree = tmp_path / "in"
    (tree / "café au lait/empty").mkdir(parents=True)
    (tree / "-large\n").write_bytes(os.urandom(MIB + 1))
    (tree / os.fsdecode(b"\xff" * 255)).touch(0o751)
    (tree / "café au lait/twin").hardlink_to(tree / "-large\n")
    (tree / "dangling").symlink_to("/no/such/file")
    os.utime(tree / "-large\n", ns=(0, -1_234_567_891))
    (tree / "café au lait").chmod(0o750)

    tool("add", "a.disk", "in", "deep/down").check()
    tool("extract", "a.disk", "deep/down", "new/out").check()

    assert describe(tmp_path / "new/out") == describe(tree)
    assert "deep/down/-large\\012" in paths(tool("ls", "a.disk"))


def test_holes_stay_holes(tool: Tool, tmp_path: Path) -> None:
    with (tmp_path / "sparse").open("wb") as file:
        file.seek(1 << 32)
        file.write(b"middle")
        file.truncate(1 << 33)

    tool("add", "a.disk", "sparse", "s").check()
    tool("extract", "a.disk", "s", "out").check()

    assert (tmp_path / "a.disk").stat().st_size < MIB
    assert (tmp_path / "out").stat().st_size == 1 << 33
    with (tmp_path / "out").open("rb") as file:
        file.seek((1 << 32) - 1)
        assert file.read(8) == b"\0middle\0"


def test_streams_are_read_and_written_in_place(tool: Tool) -> None:
    tool("add", "a.disk", "/dev/stdin", "s", stdin=b"piped").check()
    assert tool("extract", "a.disk", "s", "/dev/stdout").check() == "piped"


def test_a_file_goes_into_a_directory(tool: Tool, tmp_path: Path) -> None:
    tool("add", "a.disk", "f", "d/", "f", ".").check()
    tool("extract", "a.disk", "d/f", "out/").check()

    assert paths(tool("ls", "a.disk")) == ["d", "d/f", "f"]
    assert (tmp_path / "out/f").read_text() == "data"


def test_add_replaces_a_link_and_not_its_target(tool: Tool) -> None:
    entries = ["file", "bin/box", "/dev/null", "symlink", "bin/ls", "box"]
    tool("build", "a.disk", *entries, "symlink", "usr/bin", "/bin").check()
    tool("add", "a.disk", "f", "/usr/bin/ls").check()

    assert tool("extract", "a.disk", "bin/ls", "/dev/stdout").check() == "data"
    assert tool("extract", "a.disk", "bin/box", "/dev/stdout").check() == ""


def test_paths_are_the_guests(tool: Tool) -> None:
    links = ["symlink", "in", "/home/f", "symlink", "out", "/f", "symlink", "o", "o"]
    tool("build", "--at", "/home", "a.disk", "file", "/home/f", "f", *links).check()

    def show(path: str) -> Result:
        return tool("extract", "--at", "/home", "a.disk", path, "/dev/stdout")

    assert show("in").check() == "data"
    assert_error(show("out"), "out: not on the same file system")
    assert_error(show("../f"), "../f: not on the same file system")
    assert_error(show("o"), "o: too many levels of symbolic links")


def test_a_build_depends_on_no_clock_or_umask(tool: Tool, tmp_path: Path) -> None:
    entries = ["file", "etc/f", "f", "directory", "tmp", "1777"]
    entries += ["device", "null", "1:3"]
    tool("build", "1.disk", *entries).check()
    os.utime(tmp_path / "f", (5, 5))
    (tmp_path / "f").chmod(0o600)
    tool("build", "2.disk", *entries).check()

    assert (tmp_path / "1.disk").read_bytes() == (tmp_path / "2.disk").read_bytes()
    assert tool("ls", "1.disk").check().splitlines() == [
        "drwxr-xr-x          1 1970-01-01 00:00 etc",
        "-rw-r--r--          4 1970-01-01 00:00 etc/f",
        "crw-rw-rw-          0 1970-01-01 00:00 null",
        "drwxrwxrwx          0 1970-01-01 00:00 tmp",
    ]


def test_extract_follows_no_link_below_its_destination(
    tool: Tool, tmp_path: Path
) -> None:
    (tmp_path / "outside").mkdir()
    (tmp_path / "victim").write_text("safe")
    links = ["symlink", "d", "../outside", "symlink", "v", "../victim"]
    tool("build", "links.disk", *links).check()
    tool("build", "files.disk", "file", "d/f", "f", "file", "v", "f").check()

    tool("extract", "links.disk", "/", "out").check()
    assert_error(tool("extract", "files.disk", "/", "out"), "out/d: Not a directory")

    assert list((tmp_path / "outside").iterdir()) == []
    assert (tmp_path / "victim").read_text() == "safe"
    assert (tmp_path / "out/v").read_text() == "data"


def test_extract_drops_set_user_id(tool: Tool, tmp_path: Path) -> None:
    (tmp_path / "f").chmod(0o4755)
    tool("add", "a.disk", "f", "f").check()
    tool("extract", "a.disk", "f", "out").check()
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o755


def test_extract_carries_on_past_a_missing_file(tool: Tool, tmp_path: Path) -> None:
    tool("add", "a.disk", "f", "f").check()
    result = tool("extract", "a.disk", "none", "x", "f", "y")

    assert_error(result, "none: no such file or directory")
    assert (tmp_path / "y").read_text() == "data"


def test_a_failed_command_leaves_the_image_alone(tool: Tool, tmp_path: Path) -> None:
    (tmp_path / "large").write_bytes(bytes(MIB))
    (tmp_path / "odd").mkdir()
    os.mkfifo(tmp_path / "odd/fifo")
    tool("add", "a.disk", "f", "f").check()
    before = describe(tmp_path)

    def add(host: str, path: str) -> Result:
        return tool("add", "--capacity", str(MIB), "a.disk", "f", "g", host, path)

    assert_error(add("none", "x"), "none: No such file or directory")
    assert_error(add("large", "x"), "x: no space left on device")
    assert_error(add("f", "f/x"), "f/x: not a directory")
    assert_error(add("f", "n" * 256), "n" * 256 + ": file name too long")
    assert_error(
        add("odd", "x"), "odd/fifo: not a file, a directory or a symbolic link"
    )
    assert describe(tmp_path) == before

    assert_error(tool("new", "a.disk"), "a.disk: File exists")
    assert describe(tmp_path)[Path("a.disk")] == before[Path("a.disk")]
    assert describe(tmp_path).keys() == before.keys()


def test_content_must_fit_the_capacity(tool: Tool, tmp_path: Path) -> None:
    (tmp_path / "large").write_bytes(bytes(MIB))
    tool("add", "--output", "b.disk", "a.disk", "large", "x").check()

    tool("check", "--capacity", str(MIB), "a.disk").check()
    assert_error(
        tool("check", "--capacity", str(MIB), "b.disk"),
        "b.disk: its content needs 1036 KiB, but the volume has room for 1024 KiB",
    )


def test_bad_images_are_told_apart(tool: Tool, tmp_path: Path) -> None:
    good = SAMPLE.read_bytes()
    newer = good[:8] + struct.pack("<Ii", 2, ~2) + good[16:]
    for content, cause in [
        (b"", "not a Skerry disk"),
        (b"some text file\n", "not a Skerry disk"),
        (good[:-1] + b"\1", "damaged: the checksum does not match"),
        (good[:5000], f"damaged: it has 5000 bytes, but should have {len(good)}"),
        (
            newer,
            "written by a newer Skerry: its format is version 2, "
            "and this one reads up to 1",
        ),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert_error(tool("check", "bad"), f"bad: {cause}")
        assert_error(tool("add", "bad", "f", "f"), f"bad: {cause}")
        assert (tmp_path / "bad").read_bytes() == content
