# SPDX-License-Identifier: GPL-2.0-or-later
"""`--parallel`: the same system, with a host thread for each core."""

import codecs
import hashlib
import random

import pytest

from support.commands import eventually
from support.processes import thread_states_of
from support.terminal import CTRL_C


def test_a_seed_is_refused(run):
    result = run("true", "--parallel", "--seed", "1")
    assert result.status == 125
    assert "--seed: not allowed with argument --parallel" in result.err


@pytest.mark.also_on_cores(2)
def test_a_pipeline_with_an_accelerator_gives_the_same(run):
    data = random.Random(1).randbytes(100_000).hex()
    digest = hashlib.sha256(codecs.encode(data, "rot13").encode()).hexdigest()
    line = "cat | /accel/rot13 | sha256sum"
    assert run(line, "--parallel", stdin=data.encode()).check() == f"{digest}  -\n"


@pytest.mark.thorough
@pytest.mark.parametrize("endless", ["/accel/sha256", "/stack/upper >/dev/null"])
def test_a_busy_accelerator_does_not_starve_the_cores(run, endless):
    work = "sh -c 'for n in $(seq 40); do echo $n | cat; done | wc -l'"
    line = f"{endless} </dev/zero & {work}; kill %1"
    assert run(line, "--parallel").check() == "40\n"


@pytest.mark.thorough
@pytest.mark.own_cores(reason="it counts the cores that compute")
def test_cores_compute_at_the_same_time_and_can_be_interrupted(terminal):
    session = terminal("run", "--parallel")
    session.expect()
    session.send(" | ".join(["sha256sum /dev/zero"] * 4) + "\r")
    eventually(lambda: thread_states_of(session.child()).count("R") >= 4)
    session.send(CTRL_C)
    session.expect()
    session.send("exit 7\r")
    assert session.wait() == 7
