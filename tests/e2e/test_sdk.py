# SPDX-License-Identifier: GPL-2.0-or-later
"""The SDK and `skerry new`, as a project in another repository uses them."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from skerry.commands import new
from skerry.commands import sdk as sdk_command
from skerry.errors import SkerryError
from support.commands import PROGRAM_SOURCES, SKERRY, execute
from support.projects import MESON, meson, new_project
from support.sweeps import long
from support.tutorial import follow

ODD_NAME = """l'été "x" $y *z* @KIND@"""


@pytest.mark.thorough
@pytest.mark.parametrize("page", ["first-program", "first-server", "sdk"])
def test_a_page_works_as_written(page, tmp_path):
    follow(f"docs/{page}.md", tmp_path)


@pytest.mark.thorough
def test_what_released_programs_rely_on_has_not_changed(tmp_path):
    execute([SKERRY, "cc", PROGRAM_SOURCES / "released.c"], tmp_path).check()


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("program", marks=pytest.mark.thorough),
        long("server"),
        long("accelerator"),
        long("bare-kernel"),
    ],
)
def test_a_name_stays_text(kind, tmp_path):
    project = new_project(kind, tmp_path / ODD_NAME)
    meson(project, "setup", "build")
    meson(project, "test", "-C", "build")
    about = json.loads(meson(project, "introspect", "--projectinfo", "build"))
    assert about["descriptive_name"] == ODD_NAME
    title = (project / "README.md").read_text().splitlines()[0]
    assert title == """# l'été "x" \\$y \\*z\\* @KIND@"""


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "file", "old", "new"),
    [
        ("program", "hello.c", "sum += i", "sum -= i"),
        ("server", "server.c", "++last_ticket", "last_ticket++"),
        ("accelerator", "hex.c", "abcdef", "ABCDEF"),
    ],
)
def test_the_test_of_a_project_notices_a_mistake(kind, file, old, new, tmp_path):
    project = new_project(kind, tmp_path / "p")
    (project / file).write_text((project / file).read_text().replace(old, new))
    meson(project, "setup", "build")
    assert "FAIL" in meson(project, "test", "-C", "build", status=1)


@pytest.mark.thorough
@pytest.mark.parametrize("way", ["--cross-file", long("--pkg-config-path")])
def test_the_sdk_can_be_moved(way, tmp_path):
    sdk, part = (
        Path(execute([SKERRY, "sdk", *option], tmp_path).check().rstrip("\n"))
        for option in ([], [way])
    )
    moved = shutil.copytree(sdk, tmp_path / "my sdk")
    project = new_project("program", tmp_path / "p")
    shutil.rmtree(project / "subprojects")
    with (project / "meson.build").open("a") as file:
        file.write("m = meson.get_compiler('c').find_library('m')\n")
        file.write("root = executable('root', 'root.c', dependencies: [native, m])\n")
    (project / "root.c").write_text(
        "#include <math.h>\nint main(int n) { return lround(exp(n)); }\n"
    )
    meson(project, "setup", way, moved / part.relative_to(sdk), "build")
    meson(project, "test", "-C", "build")
    meson(project, "compile", "-C", "build")
    assert str(sdk) not in (project / "build/build.ninja").read_text()
    assert execute([SKERRY, "sdk", "--exec", "build/root"], project).status == 3


@pytest.mark.thorough
def test_exec_passes_arguments_as_they_are(tmp_path):
    (tmp_path / "a:b 'c").write_text('#!/bin/sh\nprintf "%s|" "$@"\n')
    (tmp_path / "a:b 'c").chmod(0o755)
    command = [SKERRY, "sdk", "--exec", "a:b 'c", "--help", "--", "$x y", ""]
    assert execute(command, tmp_path).check() == "--help|--|$x y||"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "needs a name"),
        (" ", "needs a name"),
        ("a:b", 'cannot have ":"'),
        ("a\\b", "cannot have"),
        ("a\nb", "one line"),
        (os.fsdecode(b"caf\xe9"), "UTF-8"),
        ("full", "not empty"),
        ("absent/../full", "not empty"),
        ("full/.mine", "not a directory"),
        ("dangling", "not a directory"),
    ],
)
def test_new_refuses_and_changes_nothing(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("full").mkdir()
    Path("full/.mine").write_text("mine")
    Path("dangling").symlink_to("nowhere")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(SkerryError, match=cause):
        new.main([name])
    assert sorted(tmp_path.rglob("*")) == before
    assert Path("full/.mine").read_text() == "mine"


@pytest.mark.thorough
def test_new_leaves_nothing_if_it_cannot_finish(tmp_path):
    line = f"trap '' XFSZ; ulimit -f 2; {shlex.quote(str(SKERRY))} new a/b"
    result = execute(["sh", "-c", line], tmp_path)
    assert (result.status, result.out) == (125, "")
    assert "File too large" in result.err
    assert not any(tmp_path.iterdir())


@pytest.mark.long
def test_the_commands_that_new_prints_work(tmp_path, monkeypatch):
    """Also for one who has called `skerry` by its path."""
    monkeypatch.setenv("PATH", f"{MESON.parent}:/usr/bin:/bin")
    printed = execute([SKERRY, "new", "--", "-it's"], tmp_path).check()
    commands = printed.partition("\n\n")[2]
    assert "hello OK" in execute(["sh", "-ec", commands], tmp_path).check()


@pytest.mark.thorough
def test_pkg_config_serves_an_sdk_whose_path_it_would_garble(
    tmp_path, monkeypatch, capfd
):
    ours = Path(execute([SKERRY, "sdk"], tmp_path).check().rstrip("\n"))
    moved = shutil.copytree(ours, tmp_path / f"{ODD_NAME} (2)")
    monkeypatch.setattr(sdk_command, "directory", lambda: moved)

    def ask(cache):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache))
        assert sdk_command.main(["--pkg-config-path"]) == 0
        return capfd.readouterr()

    path, warning = ask("caché")
    assert path == f"{moved}/pkgconfig\n"
    assert "set XDG_CACHE_HOME" in warning

    path, warning = ask("my cache")
    assert (path, "") == ask("my cache") == (path, warning)
    monkeypatch.setenv("PKG_CONFIG_PATH", path.rstrip("\n"))
    project = new_project("program", tmp_path / "p")
    shutil.rmtree(project / "subprojects")
    meson(project, "setup", "build")
    meson(project, "test", "-C", "build")
    line = 'eval "gcc hello.c $(pkg-config --cflags --libs skerry)"'
    execute(["sh", "-c", line], project).check()


@pytest.mark.thorough
def test_cc_has_short_help_and_makes_no_false_shared_object(tmp_path):
    assert "--logic" in execute([SKERRY, "cc", "-h"], tmp_path).check()
    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n")
    result = execute([SKERRY, "cc", "-shared", "a.c", "-o", "a.so"], tmp_path)
    assert (result.status, os.listdir(tmp_path)) == (125, ["a.c"])
    assert "logic takes --logic" in result.err
    execute([SKERRY, "cc", "--logic", "-shared", "a.c"], tmp_path).check()


@pytest.mark.thorough
@pytest.mark.parametrize("missing", ["gcc", "meson", "ninja", None])
def test_new_says_what_to_install(missing, tmp_path, build_dir, monkeypatch, capfd):
    monkeypatch.setenv("SKERRY_BUILD", str(build_dir))
    monkeypatch.setattr(shutil, "which", lambda name: None if name == missing else name)
    new.main([str(tmp_path / "p")])
    assert ("apt install gcc libc6-dev meson" in capfd.readouterr().out) == bool(
        missing
    )
