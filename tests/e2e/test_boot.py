# SPDX-License-Identifier: GPL-2.0-or-later
"""What keeps a boot short, and boards of 200 PEs."""

import re
import shlex

import pytest

from conftest import execute


@pytest.mark.own_cores(reason="counts on init's being on a paged core")
def test_the_systems_programs_share_one_translated_library(run, build_dir, tmp_path):
    symbols = execute(["nm", build_dir / "servers/init/init"], tmp_path).check()
    (address,) = re.findall(r"(\w+) t posix_start$", symbols, re.MULTILINE)
    qemu = shlex.split(run(":", "--print-command").check())
    log = ["-d", "in_asm", "-dfilter", f"0x{address}+1", "-D", "translated"]
    execute([*qemu, *log], tmp_path).check()
    assert (tmp_path / "translated").read_text().count("IN:") == 1
