# SPDX-License-Identifier: GPL-2.0-or-later
"""--kernel: a changed kernel, a minimal one, and files that are neither."""

import json
import re

import pytest

from support.commands import SKERRY, execute
from support.gdb_batch import batch_of
from support.projects import meson, new_project

pytestmark = pytest.mark.thorough

ENTRY = "void kernel_entry(void) { BODY; for (;;); }\n"
RUN_TO_THE_SHELL = ["tbreak userland/shell/main.c:main", "continue"]


def skerry(directory, *arguments):
    return execute([SKERRY, *arguments], directory)


def gdb(directory, kernel, *commands):
    options = ["--kernel", kernel, "-c", "sleep 0"]
    result = skerry(directory, "debug", *options, *batch_of(*commands))
    return result.out + result.err


def link(directory, *flags, body=""):
    (directory / "k.c").write_text(ENTRY.replace("BODY", body))
    ours = [
        word
        for option in ("--cflags", "--libs")
        for word in skerry(directory, "sdk", option, "skerry-bare").check().splitlines()
    ]
    execute(["gcc", "-g", "-O", "k.c", "-o", "k", *ours, *flags], directory).check()


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Every member of a VPE lies elsewhere than in ours."""
    project = new_project("kernel", tmp_path_factory.mktemp("changed") / "my kernel")
    header = project / "kernel/objects.h"
    start = "struct Vpe {\n"
    assert start in header.read_text()
    header.write_text(header.read_text().replace(start, f"{start}long mine[5];\n"))
    meson(project, "setup", "build")
    meson(project, "test", "-C", "build")
    return project / "build/kernel.elf"


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    project = new_project("bare-kernel", tmp_path_factory.mktemp("bare") / "a,b")
    meson(project, "setup", "build")
    meson(project, "test", "-C", "build")
    return project / "build/kernel.elf"


def test_gdb_reads_a_changed_kernel_by_its_own_types(changed, tmp_path):
    size = "print sizeof(((Vpe *)0)->mine)"
    output = gdb(tmp_path, changed, size, *RUN_TO_THE_SHELL, "info vpes")
    assert "$1 = 40" in output
    assert re.search(r"\* +\d+ +shell +1 +paged +\d+ +running +24", output), output


def test_a_changed_kernel_keeps_the_backtraces(changed, tmp_path):
    (tmp_path / "c.c").write_text("int main(void) { return *(volatile int *)0; }\n")
    skerry(tmp_path, "cc", "c.c", "-o", "c").check()
    options = ["run", "--kernel", changed, "--add", "c"]
    assert re.search(r"main .*c\.c:1", skerry(tmp_path, *options, "-c", "./c").err)


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("own_priority", 'lacks the member "own_priority"'),
        ("touched", "it lacks the member touched in the type Pool"),
    ],
)
def test_a_renamed_member_is_named(changed, member, message, tmp_path):
    old, new = (f"{name}\0".encode() for name in (member, member.upper()))
    (tmp_path / "k").write_bytes(changed.read_bytes().replace(old, new))
    output = gdb(tmp_path, "k", *RUN_TO_THE_SHELL, "info vpes")
    assert message in output


def test_a_stripped_kernel_boots_and_is_traced(changed, tmp_path):
    execute(["strip", changed, "-o", "k"], tmp_path).check()
    options = ["--kernel", "k", "--trace", "t", "-c", "echo up"]
    assert skerry(tmp_path, "run", *options).check() == "up\n"
    assert "CREATE_VPE" in (tmp_path / "t").read_text()


def test_gdb_debugs_the_core_of_a_minimal_kernel(bare, tmp_path):
    commands = ["tbreak print_pe", "continue", "bt", "info vpes", "info endpoints"]
    output = gdb(tmp_path, bare, *commands, "continue")
    assert re.search(r"#1 .*kernel_main \(\) at \.\./kernel\.c", output)
    assert "VPEs of this kernel cannot be found: it lacks the symbol" in output
    assert "to endpoint 0 of element" in output
    assert output.endswith("exited normally]\n")


def test_a_minimal_kernel_is_traced_and_counted(bare, tmp_path):
    skerry(tmp_path, "run", "--kernel", bare, "--trace=t", "--stats=own").check()
    assert re.search(r"kernel -> pe\d+: host\.3 ", (tmp_path / "t").read_text())
    skerry(tmp_path, "run", "-c", "", "--stats=ours").check()
    own, ours = (json.loads((tmp_path / name).read_text()) for name in ("own", "ours"))
    assert own["build"]["sha256"] != ours["build"]["sha256"]


def test_a_trace_does_not_replace_the_kernel(bare, tmp_path):
    before = bare.read_bytes()
    assert skerry(tmp_path, "run", "--kernel", bare, "--trace", bare).status == 125
    assert bare.read_bytes() == before


def test_a_triple_fault_of_the_kernel_ends_the_run(tmp_path):
    link(tmp_path, "-Wl,-Ttext=0x500000", body="__builtin_trap()")
    result = skerry(tmp_path, "run", "--kernel", "k")
    assert result.status == 125
    assert "the kernel has crashed: a triple fault at 0x500000" in result.err


def refusal(directory, name):
    result = skerry(directory, "run", "--kernel", name, "--disk", "d")
    assert (result.status, result.out) == (125, "")
    assert result.err.startswith(f"skerry: --kernel: {name}: ")
    assert not (directory / "d").exists()
    return result.err


@pytest.mark.long
@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-c", "not linked for a fixed address"),
        ("-Wl,-Ttext-segment=0x10000", "below 0x60000"),
        ("-Wl,-Ttext-segment=0x40000000", "kernel.memory is 128 MiB"),
        ("-Wl,--entry=0xffffffff80100000", "entry point 0xffffffff80100000"),
    ],
)
def test_a_kernel_that_is_linked_wrongly_is_refused(flag, cause, tmp_path):
    link(tmp_path, flag)
    assert cause in refusal(tmp_path, "k")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "no such file"),
        ("mkfifo k", "not a regular file"),
        (": > k", "not an ELF file"),
        ("head -c 100 $0/kernel/kernel.elf > k", "cut short"),
        ("head -c 9000 $0/kernel/kernel.elf > k", "cut short"),
        ("cp /bin/busybox k", "a Linux program"),
        ("cp $0/userland/examples/counter-server k", "a native program"),
    ],
)
def test_a_file_that_is_no_kernel_is_refused(command, cause, build_dir, tmp_path):
    execute(["sh", "-c", command.replace("$0", '"$0"'), build_dir], tmp_path).check()
    assert cause in refusal(tmp_path, "k")
