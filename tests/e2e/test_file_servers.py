# SPDX-License-Identifier: GPL-2.0-or-later
"""Further instances of the file server, and the shell's mounts."""

import json
from pathlib import Path

import pytest

from support.commands import Result, Run

pytestmark = pytest.mark.thorough

SERVER = """
[program.{name}]
builtin = "fs"
serves = "files.{name}"
arguments = {arguments}
uses = ["terminal"]
"""
MANIFEST = """
extends = "default"
program.pager.uses = ["files", "files.one", "files.two"]
"""


@pytest.fixture
def with_servers(run: Run, tmp_path: Path):
    def command(line: str, *options: str, one=("files.one", "16MiB")) -> Result:
        servers = (
            SERVER.format(name=name, arguments=json.dumps(arguments))
            for name, arguments in [("one", one), ("two", ("files.two", "16MiB"))]
        )
        (tmp_path / "m.toml").write_text(MANIFEST + "".join(servers))
        return run(line, "--manifest=m.toml", *options)

    return command


def test_each_server_has_files_of_its_own(with_servers) -> None:
    line = """mount files.one /one; mount files.two ../two
        echo a >/one/file; cp /one/file /two; echo b >>/two/file; cd /two
        cat ../one/file file; stat -c %d / /home /one /two | sort -u | wc -l
        ln file /one/link; umount /one; cat /one/file
        mount files.one /again; cat /again/file"""
    result = with_servers(line)
    assert result.out.split() == ["a", "a", "b", "4", "a"]
    assert "cross-device" in result.err
    assert "can't open '/one/file'" in result.err


@pytest.mark.needs_groups(reason="it needs the pager")
def test_the_pager_maps_their_files(with_servers) -> None:
    line = """mount files.two /two; seq 1000 | head -c 1024 >in; cp in /two
        offload fft1d in -o out; offload fft1d /two/in -o /two/out; cmp out /two/out &&
        cp /bin/busybox /two/echo && /two/echo runs"""
    assert with_servers(line).check() == "runs\n"


def test_a_mount_that_fails_says_why_and_leaves_nothing(with_servers) -> None:
    line = """mount files.three /x; mount pipes /x; mount files.one /; mount /x
        umount /x; umount /; mount files.one /x && ls -d /x; mount | wc -l"""
    result = with_servers(line)
    assert result.out == "/x\n3\n"
    causes = ["no service 'files.three'", "pipes at /x: that is no", "files.one at /: "]
    causes += ["usage: mount", "nothing is mounted", "umount: /: "]
    for cause, said in zip(causes, result.err.splitlines(), strict=True):
        assert cause in said


def test_mount_names_a_service_that_is_no_file_server(run: Run) -> None:
    services = ["pipes", "terminal", "processes", "init:servers"]
    result = run("; ".join(f"mount {name} /x" for name in services) + "; ls -d /")
    assert result.out == "/\n"
    assert result.err.splitlines() == [
        f"shell: mount: {name} at /x: that is no file server" for name in services
    ]


def test_a_real_terminal_is_not_mounted_though_it_can_be_opened(terminal) -> None:
    session = terminal("run", "-c", "mount terminal /x")
    session.expect("terminal at /x: that is no file server")
    assert session.wait() == 1


def test_df_and_mount_list_further_mounts(with_servers) -> None:
    line = """mount files.one /one; mount files.two '/t w\\o'; tail -n 3 /proc/mounts
        df -k /one | awk 'END { print $2, $NF }'; df | wc -l; mount | grep -c /one
        umount /one; umount '/t w\\o'; df | wc -l"""
    assert with_servers(line).check().splitlines() == [
        "home /home skerry rw 0 0",
        "none /one skerry rw 0 0",
        "none /t\\040w\\134o skerry rw 0 0",
        *("16384 /one", "5", "1", "3"),
    ]


def test_commands_never_lose_their_working_directory_to_umount(with_servers) -> None:
    line = """mount files.one /one; mkdir /one/d; cd /one/d; touch file
        umount /one; ls; rm -r /one/d; umount /one
        mount files.two /two && umount /two && cd /tmp && umount /one &&
        mount files.one . && umount . && echo done"""
    result = with_servers(line)
    assert result.out == "file\ndone\n"
    assert result.err.count("umount: /one: ") == len(result.err.splitlines()) == 2


def test_mount_refuses_an_empty_path_a_taken_one_and_a_ninth(with_servers) -> None:
    paths = ['""', "/a", *(f"/{letter}" for letter in "abcdefgh")]
    result = with_servers("; ".join(f"mount files.one {path}" for path in paths))
    causes = ["at : ", "at /a: something is mounted", "at /h: too many mounts"]
    for cause, said in zip(causes, result.err.splitlines(), strict=True):
        assert cause in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["files.one"], "give a service and a size"),
        (["files.one", "16"], "give a size like 64MiB"),
        (["files.one", "99999MiB"], "cannot make a volume"),
    ],
)
def test_a_server_names_its_wrong_argument(with_servers, arguments, cause) -> None:
    result = with_servers("mount files.one /one", one=arguments)
    assert result.status == 1
    assert cause in result.err
