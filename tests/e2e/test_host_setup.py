# SPDX-License-Identifier: GPL-2.0-or-later
"""The set-up's steps, the root image, and `skerry test` itself."""

import json
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from skerry import steps
from skerry.building import qemu_build, qemu_source
from skerry.errors import SkerryError
from support.commands import ROOT, SKERRY, Run, Skerry, execute

PATCH = "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-{}\n+{}\n"


@pytest.fixture(autouse=True)
def _own_logs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(steps, "LOGS", tmp_path / "logs")


def test_a_failed_step_quotes_its_log(
    tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    with pytest.raises(SkerryError) as caught:
        steps.run_step("trying it", ["sh", "-c", "seq 100; echo why >&2; exit 1"])
    log = tmp_path / "logs/trying-it.log"
    assert f"    100\n    why\nThe whole log is {log}." in str(caught.value)
    assert log.read_text().startswith("1\n2\n")
    assert capfd.readouterr() == ("", "skerry: trying it\n")


@pytest.mark.parametrize(
    "log",
    [
        "echo FAILED: a.o; echo cc; echo why; seq 100",  # others ran on
        "echo why; echo FAILED: build.ninja; echo meson",  # a job on the console
    ],
)
def test_a_failed_build_shows_the_cause(log: str) -> None:
    with pytest.raises(SkerryError, match="    why\n"):
        steps.run_step("building", ["sh", "-c", f"{log}; exit 1"])


def test_qemus_tree_is_made_afresh_after_a_failure_or_a_new_patch(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    origin, tree, patch = tmp_path / "a:b", tmp_path / "tree", tmp_path / "1.patch"
    monkeypatch.setattr(qemu_build, "PATCHES", tmp_path)
    tree.mkdir()
    for link in qemu_build.OVERLAY:
        (origin / link).parent.mkdir(parents=True, exist_ok=True)
    (origin / "file").write_text("old\n")
    (origin / "VERSION").write_text("9.2.0\n")
    with pytest.raises(
        SkerryError, match=r"is QEMU 9\.2\.0, but Skerry needs 10\.0\.x"
    ):
        qemu_build.prepare_source(tree, origin)

    (origin / "VERSION").write_text("10.0.99\n")
    patch.write_text(PATCH.format("other", "new"))
    with pytest.raises(SkerryError, match=r"applying 1\.patch failed"):
        qemu_build.prepare_source(tree, origin)

    tarball = Path(shutil.make_archive(str(origin), "gztar", tmp_path, origin.name))
    for source, word in [(origin, "new"), (origin, "newer"), (tarball, "newer")]:
        patch.write_text(PATCH.format("old", word))
        qemu_build.prepare_source(tree, source)
        assert (tree / "src/file").read_text() == f"{word}\n"
    assert (origin / "file").read_text() == "old\n"
    assert (tree / "src/hw/skerry").resolve() == ROOT / "qemu-hw"

    (tree / "obj").mkdir()
    qemu_build.prepare_source(tree, tarball)
    assert (tree / "obj").exists()


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("gpg-agent"), reason="signing needs GnuPG's agent")
def test_a_release_needs_its_signature(
    tmp_path: Path, tmp_path_factory: pytest.TempPathFactory
) -> None:
    home = tmp_path_factory.mktemp("gpg")
    gpg = ["gpg", "--homedir", home, "--batch", "--passphrase", ""]
    release = tmp_path / "qemu-10.0.1.tar.xz"
    release.write_text("source")
    try:
        execute([*gpg, "--quick-generate-key", "Test", "ed25519"], tmp_path)
        execute([*gpg, "--detach-sign", release], tmp_path)
        execute([*gpg, "--output", "key", "--export"], tmp_path)
        keys = execute([*gpg, "--with-colons", "--list-keys"], tmp_path).out
    finally:
        execute(["gpgconf", "--homedir", home, "--kill", "all"], tmp_path)
    fingerprint = re.findall(r"fpr:+(\w+)", keys)[0]

    def fetch(signer: str) -> Path:
        urls = release.as_uri(), (tmp_path / "key").as_uri()
        return qemu_source.fetch_release(tmp_path_factory.mktemp("to"), *urls, signer)

    assert fetch(fingerprint).read_text() == "source"
    with pytest.raises(SkerryError, match="is not signed by"):
        fetch(qemu_source.RELEASE_KEY)
    release.write_text("changed")
    with pytest.raises(SkerryError, match="is not signed by"):
        fetch(fingerprint)


def test_the_root_image_has_applets_devices_and_a_user(run: Run) -> None:
    line = "readlink /bin/ls; readlink /bin/ps; whoami; stat -c '%a %F' /tmp /dev/null"
    assert run(line).check().splitlines() == [
        "busybox",
        "root",
        "1777 directory",
        "666 character special file",
    ]


def test_every_test_file_is_known_to_meson(build_dir: Path) -> None:
    tests = json.loads((build_dir / "meson-info/intro-tests.json").read_bytes())
    listed = {Path(test["cmd"][-1]).name for test in tests}
    assert {file.name for file in Path(__file__).parent.glob("test_*.py")} <= listed


def test_a_command_starts_with_the_terminals_signals_in_force(tmp_path: Path) -> None:
    for name, number in [("HUP", 1), ("INT", 2), ("QUIT", 3)]:
        line = f"ulimit -c 0; kill -{name} $$"
        assert execute(["sh", "-c", line], tmp_path).status == -number


@pytest.mark.thorough
def test_that_holds_under_nohup_and_in_the_background(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k signals_in_force")
    line = 'nohup "$0" internal pytest "$1" & wait $!'
    assert "1 passed" in execute(["sh", "-c", line, SKERRY, __file__], tmp_path).check()


@pytest.mark.thorough
def test_the_suite_counts_cases_and_says_how_to_repeat_a_failure(
    skerry: Skerry, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "meson.build").write_text("""
        project('sample')
        sh = find_program('sh')
        test('good', sh, args: ['-c', 'echo ok 1 - a; echo ok 2 - b'])
        test('bad', sh, args: ['-c', 'echo ok 1 - c; echo not ok 2 - d; false'])
        test('crash', sh, args: ['-c', 'kill -SEGV $$'])
    """)
    execute([Path(sys.executable).with_name("meson"), "setup", "b"], tmp_path).check()
    (tmp_path / "b/tools").mkdir()
    (tmp_path / "b/tools/products.json").write_text("{}")
    monkeypatch.setenv("SKERRY_BUILD", "b")
    monkeypatch.delenv("SKERRY_LONG", raising=False)

    result = skerry("test")
    assert result.status == 1
    assert "not ok 2 - d\nagain: ./skerry test bad\n" in result.out
    assert "again: ./skerry test crash\n" in result.out
    assert result.out.endswith("\n3 passed, 2 failed\n")

    result = skerry("test", "--seed", "7", "--junit", "out dir/all.xml")
    assert "again: ./skerry test --seed=7 bad\n" in result.out
    root = ElementTree.parse(tmp_path / "out dir/all.xml").getroot()
    assert [root.get(each) for each in ("tests", "failures", "errors")] == [
        "5",
        "1",
        "1",
    ]
    assert "--seed=7 bad" in root.find(".//testcase[@name='d']/failure").text
    names = []
    for part in ("1/2", "2/2"):
        skerry("test", "--slice", part, "--junit", "part.xml")
        cases = ElementTree.parse(tmp_path / "part.xml").iter("testcase")
        names.append([case.get("name") for case in cases])
    assert all(names)
    assert sorted(names[0] + names[1]) == ["a", "b", "c", "crash", "d"]
    assert "3 programs make no 4 slices" in skerry("test", "--slice=1/4").err
    assert skerry("test", "goo").check() == "2 passed, 0 failed\n"
    assert 'no test matches "x"; there are bad, crash, good' in skerry("test", "x").err
