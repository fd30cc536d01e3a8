# SPDX-License-Identifier: GPL-2.0-or-later
"""QEMU's monitor and QMP, on a machine that runs."""

import contextlib
import json
import re
import signal
import socket
import subprocess
import time

import pytest

from support.commands import TIME_LIMIT, eventually, kill_group

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.own_cores(reason="the monitor is the same on any board"),
]

in_each_mode = pytest.mark.parametrize(
    "mode", [[], ["--seed=5"], ["--parallel"]], ids=["default", "seeded", "parallel"]
)

IDLE = "echo ready; cat"
BUSY = "yes | rot13 | sh -c 'read y; echo ready; exec cat > /dev/null'"


class Monitored:
    """A `skerry run` whose QEMU has connected both of its monitors to us."""

    def __init__(self, command, directory, stack):
        listeners = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in "qh"]
        for listener, name in zip(listeners, ("qmp", "hmp"), strict=True):
            (directory / name).unlink(missing_ok=True)
            listener.bind(str(directory / name))
            listener.listen()
            listener.settimeout(TIME_LIMIT)
        self.process = stack.enter_context(
            subprocess.Popen(
                [*command, "-qmp", "unix:qmp", "-monitor", "unix:hmp"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=directory,
                start_new_session=True,
                text=True,
            )
        )
        stack.callback(kill_group, self.process)
        qmp, self._hmp = (stack.enter_context(each.accept()[0]) for each in listeners)
        for connection in (qmp, self._hmp):
            connection.settimeout(TIME_LIMIT)
        self._qmp = stack.enter_context(qmp.makefile("rw"))
        self._until_prompt()
        assert "QMP" in json.loads(self._qmp.readline())
        self.events = []
        self.qmp("qmp_capabilities")

    def _until_prompt(self):
        output = b""
        while not output.endswith(b"(qemu) ") and (more := self._hmp.recv(65536)):
            output += more
        return output.decode(errors="replace").replace("\r", "").removesuffix("(qemu) ")

    def hmp(self, line):
        self._hmp.sendall(f"{line}\n".encode())
        return self._until_prompt().partition("\n")[2]

    def qmp(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._qmp)
        self._qmp.flush()
        while "return" not in (reply := json.loads(self._qmp.readline())):
            assert "error" not in reply, reply
            self.events.append(reply["event"])
        return reply["return"]

    def dtus(self):
        return self.qmp("qom-get", path="/machine/interconnect", property="dtus")

    def await_ready(self):
        assert self.process.stdout.readline() == "ready\n"

    def finish(self, stdin=""):
        out, err = self.process.communicate(stdin, TIME_LIMIT)
        return self.process.returncode, out, err


@pytest.fixture
def start(launcher, tmp_path):
    with contextlib.ExitStack() as stack:

        def command(line, *options, qemu=()):
            limit = f"--timeout={TIME_LIMIT}"
            options += ("-c", line) if line else ()
            words = launcher("run", limit, *options, "--", *qemu)
            machine = Monitored(words, tmp_path, stack)
            if "-S" not in qemu:
                machine.await_ready()
            return machine

        yield command


@in_each_mode
def test_stop_holds_everything_and_cont_goes_on(start, mode):
    machine = start(BUSY, *mode)

    def state():
        return machine.dtus(), machine.hmp("info registers -a")

    for _ in range(3):
        assert machine.hmp("info status") == "VM status: running\n"
        assert machine.hmp("stop") == ""
        assert machine.hmp("info status") == "VM status: paused\n"
        stopped = state()
        time.sleep(0.05)
        assert state() == stopped
        assert machine.hmp("cont") == ""
        eventually(lambda before=stopped: state() != before)
    assert machine.events == ["STOP", "RESUME"] * 3


def test_the_monitor_changes_nothing_in_a_seeded_run(start, skerry, tmp_path):
    line = "echo ready; cat; seq 20000 | rot13 | sort | sha256sum"
    machine = start(line, "--seed=5", "--trace=watched")
    machine.process.stdin.close()
    machine.process.stdin = None
    with contextlib.suppress(OSError):
        while machine.process.poll() is None:
            for command in ("stop", "info dtu", "x/4x $pc", "cont", "info registers"):
                machine.hmp(command)
    assert machine.finish(None)[0] == 0
    skerry("run", "--seed=5", "--trace=alone", "-c", line).check()
    assert (tmp_path / "watched").read_bytes() == (tmp_path / "alone").read_bytes()


@in_each_mode
def test_the_usual_views_show_the_machine(start, mode):
    machine = start(IDLE, *mode)
    dtus = machine.dtus()
    cores = [each["cpu"] for each in dtus if "cpu" in each]
    assert re.findall(r"CPU #(\d+)", machine.hmp("info cpus")) == [*map(str, cores)]
    assert re.search(r"RIP=ffffffff\w{8} .* CPL=0", machine.hmp("info registers"))
    listed = re.findall(r"element (\d+), \d+ endpoints", machine.hmp("info qtree"))
    assert sorted(map(int, listed)) == [each["element"] for each in dtus]
    tree = machine.hmp("info mtree")
    assert all(name in tree for name in ("pe0", "doorbell", "dram-window"))

    # A paged core's addresses go through its page tables and its DRAM window.
    for cpu in (0, next(each["cpu"] for each in dtus if each["kind"] == "paged")):
        assert machine.hmp(f"cpu {cpu}") == ""
        code = machine.hmp("x/8xb $pc")
        assert re.fullmatch(r"\w{16}:( 0x\w\w){8}\n", code)
        assert " 0x00" * 8 not in code
    assert "Cannot access memory" in machine.hmp("xp 0x800000000")
    assert machine.finish("on\n") == (0, "on\n", "")


@in_each_mode
def test_no_view_and_no_refusal_harms_the_machine(start, mode, tmp_path):
    machine = start(IDLE, *mode, qemu=["-d", "guest_errors", "-D", "log"])
    views = re.findall(r"^info ([\w-]+)", machine.hmp("help info"), re.M)
    assert "dtu" in views
    for cpu in (0, 1, machine.hmp("info cpus").count("\n") - 1):
        machine.hmp(f"cpu {cpu}")
        for view in views:
            machine.hmp(f"info {view}")
        for line in ("x/4i $pc", "x 0", "xp 0x1000000000", "xp 0x800000000"):
            assert machine.hmp(line)
    refused = [
        "nmi",
        "system_wakeup",
        "device_add skerry-pes,name=more,kind=spm",
        "device_add skerry-host-port",
        "device_del /machine/dram",
        "device_del /machine/interconnect",
        "qom-set /machine/interconnect dtus 1",
    ]
    for line in refused:
        assert machine.hmp(line).startswith("Error: "), line
    assert machine.finish("on\n") == (0, "on\n", "")
    assert (tmp_path / "log").read_text() == ""


@in_each_mode
def test_info_dtu_and_qmp_agree(start, mode):
    machine = start(IDLE, *mode, "--cores=2")
    eventually(lambda: machine.dtus()[0]["cu"] == "stalled" or "--seed=5" in mode)
    machine.hmp("stop")
    dtus = machine.dtus()
    heading, *rows = map(str.split, machine.hmp("info dtu").splitlines())
    assert len(rows) == len(dtus)
    for row, dtu in zip(rows, dtus, strict=True):
        shown = dict(zip(heading, row, strict=True))
        assert shown.pop("endpoints") == str(len(dtu["endpoints"]))
        for name in ("program", "helper"):
            assert shown.pop(name) == dtu.get(name, {"name": "-"})["name"]
        assert shown == {name: str(dtu.get(name, "-")) for name in shown}

    kinds = {each["kind"] for each in dtus}
    assert {"spm", "paged", "stream", "host-port", "dram", "context"} <= kinds
    assert dtus[0]["privileged"]
    away = next(each for each in dtus if each["kind"] == "context")
    assert (away["cu"], away["endpoints"][0]["element"]) == ("suspended", 0)
    details = machine.hmp(f"info dtu {away['element']}")
    assert details.startswith(
        f"element {away['element']}: kind=context vpe={away['vpe']} "
    )
    assert re.search(r"^endpoint 0: send element=0 .* max-credits=1 ", details, re.M)
    assert re.search(r"^endpoint 1: receive buffer=\w+ slots=16 ", details, re.M)
    for number in (250, 1200, 99999):
        assert machine.hmp(f"info dtu {number}").startswith("No DTU is in use as ")


@in_each_mode
def test_the_log_can_be_turned_on_and_off(start, mode, tmp_path):
    machine = start(BUSY, *mode, qemu=["-D", "log"])
    log = tmp_path / "log"
    assert machine.hmp("trace-event dtu_* on") == ""
    eventually(lambda: b"dtu_packet element " in log.read_bytes())
    assert machine.hmp("trace-event dtu_* off") == ""
    assert machine.hmp("logfile blocks") == machine.hmp("log exec") == ""
    eventually(lambda: b"Trace " in (tmp_path / "blocks").read_bytes())
    assert machine.hmp("log none") == ""
    assert "unknown event" in machine.hmp("trace-event dtu_nothing on")


@in_each_mode
@pytest.mark.parametrize("line", [IDLE, BUSY], ids=["idle", "busy"])
def test_system_powerdown_saves_the_files(start, tmp_path, mode, line):
    machine = start(f"echo kept > note; {line}", *mode, "--get=note")
    machine.qmp("system_powerdown")
    assert machine.process.wait(TIME_LIMIT) == 128 + signal.SIGTERM
    assert (tmp_path / "note").read_text() == "kept\n"


@in_each_mode
def test_a_signal_ends_a_stopped_machine_in_good_order(start, tmp_path, mode):
    machine = start(f"echo kept > note; {IDLE}", *mode, "--get=note")
    machine.qmp("stop")
    machine.process.terminate()
    assert machine.process.wait(TIME_LIMIT) == 128 + signal.SIGTERM
    assert (tmp_path / "note").read_text() == "kept\n"


@in_each_mode
@pytest.mark.parametrize("cores", [[], ["--cores=2", "--set=pe.core.banks=2"]], ids=len)
def test_system_reset_boots_anew_from_the_middle_of_a_pipeline(start, mode, cores):
    machine = start(f"ls; touch unsaved; {BUSY}", *mode, *cores)
    for commands in [["system_reset"]] * 2 + [["stop", "system_reset", "cont"]]:
        for command in commands:
            machine.qmp(command)
        machine.await_ready()
    machine.qmp("system_powerdown")
    assert machine.finish() == (128 + signal.SIGTERM, "", "")


def test_a_resumed_machine_refuses_a_reset_and_goes_on(start, skerry):
    assert skerry("run", "--snapshot=saved", "-c", f"snapshot; {IDLE}").status == 0
    machine = start(None, "--resume=saved")
    machine.qmp("system_reset")
    assert "not reset: a resumed machine" in machine.process.stderr.readline()
    assert machine.dtus()[1]["endpoints"]
    assert machine.finish("on\n") == (0, "on\n", "")


@pytest.mark.parametrize("words", ["-monitor stdio", "-chardev stdio,id=own"])
def test_qemu_cannot_take_the_guests_streams(skerry, words):
    result = skerry("run", "-c", "cat", "--", *words.split(), stdin=b"quit\n")
    assert (result.status, result.out) == (125, "")
    assert "cannot have stdio" in result.err


def test_a_trace_goes_on_after_a_reset(start, tmp_path):
    machine = start(IDLE, "--seed=0", "--trace=trace", "--stats=stats")
    machine.qmp("system_reset")
    machine.await_ready()
    assert machine.finish("on\n") == (0, "on\n", "")
    assert (tmp_path / "trace").read_text().count('data="ready') >= 2
    pes = json.loads((tmp_path / "stats").read_text())["run"]["pes"]
    assert len({each["pe"] for each in pes}) == len(pes)


@in_each_mode
def test_a_machine_can_wait_before_its_start_and_after_its_end(start, mode):
    machine = start("echo ready", *mode, qemu=["-S", "-no-shutdown"])
    for _ in range(2):
        eventually(lambda: machine.qmp("query-status")["status"] == "prelaunch")
        assert not any(each["endpoints"] for each in machine.dtus())
        machine.qmp("cont")
        machine.await_ready()
        eventually(lambda: machine.qmp("query-status")["status"] == "shutdown")
        machine.qmp("system_reset")
    machine.hmp("quit")
    assert machine.finish() == (0, "", "")


@pytest.mark.parametrize("state", ["prelaunch", "shutdown"])
def test_a_signal_ends_a_machine_that_waits_so(start, state):
    option = "-S" if state == "prelaunch" else "-no-shutdown"
    machine = start(IDLE if state == "prelaunch" else "echo ready", qemu=[option])
    eventually(lambda: machine.qmp("query-status")["status"] == state)
    machine.process.terminate()
    status, _, err = machine.finish()
    assert status == 128 + signal.SIGTERM
    assert "was killed" not in err


@in_each_mode
def test_quit_pulls_the_plug(start, mode):
    machine = start(BUSY, *mode)
    machine.hmp("quit")
    status, _, err = machine.finish()
    assert status == 125
    assert "before the guest had powered off" in err
