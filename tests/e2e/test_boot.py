# SPDX-License-Identifier: GPL-2.0-or-later
"""What keeps a boot short, and boards of 200 PEs."""

import os
import re
import shlex
import subprocess

import pytest

from support.commands import execute


@pytest.mark.own_cores(reason="counts on init's being on a paged core")
def test_the_systems_programs_share_one_translated_library(run, build_dir, tmp_path):
    symbols = execute(["nm", build_dir / "servers/init/init"], tmp_path).check()
    (address,) = re.findall(r"(\w+) t posix_start$", symbols, re.MULTILINE)
    qemu = shlex.split(run(":", "--print-command").check())
    log = ["-d", "in_asm", "-dfilter", f"0x{address}+1", "-D", "translated"]
    execute([*qemu, *log], tmp_path).check()
    assert (tmp_path / "translated").read_text().count("IN:") == 1


@pytest.mark.thorough
@pytest.mark.own_cores(reason="it is about the number of PEs")
@pytest.mark.parametrize(
    "options",
    [
        pytest.param(["--cores=206"], id="paged"),
        pytest.param(["--cores=206", "--parallel"], id="parallel"),
        pytest.param(["--board=spm", "--cores=200"], id="scratchpads"),
        pytest.param(
            ["--cores=100", "--set=pe.rot13.count=60", "--set=pe.stencil.count=40"],
            id="accelerators",
        ),
    ],
)
def test_the_last_of_200_pes_run_programs(run, options):
    listing = run("lspe", *options).check()
    pes = re.findall(r"(?m)^ *(\d+) +(\S+) +(\S+)", listing)
    assert len(pes) > 200
    last = {group: (pe, kind) for pe, group, kind in pes if group != "kernel"}
    cores = [pe for pe, kind in last.values() if kind in ("paged", "spm")]
    line = "; ".join(f"@pe={pe} ps" for pe in cores)
    if "rot13" in last:
        line += f"; echo abc | @pe={last['rot13'][0]} rot13"

    output = run(line, *options).check()
    assert re.findall(r"(?m)^ *\d+ +(\d+) +\S+ +running +ps ", output) == cores
    assert output.endswith("nop\n") == ("rot13" in last)


def test_qemu_does_not_boot_for_a_launcher_that_has_gone(run):
    qemu = shlex.split(run("echo booted", "--print-command").check())
    reader, writer = os.pipe()
    os.close(reader)
    port = qemu.index("skerry-host-port")
    qemu[port] += f",status-fd={writer},ends-with-parent=on"
    ended = subprocess.run(qemu, pass_fds=[writer], capture_output=True, timeout=60)
    os.close(writer)
    assert (ended.returncode, ended.stdout, ended.stderr) == (1, b"", b"")
