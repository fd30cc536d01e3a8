# SPDX-License-Identifier: GPL-2.0-or-later
"""`import skerry`: a machine as an object, in a process that is somebody else's."""

import gc
import json
import os
import runpy
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import skerry
from skerry.running.remote import ANSWER, ANSWER_PIECE, _Output
from support.commands import ROOT, TIME_LIMIT, execute

thorough = pytest.mark.thorough
EVERY_BYTE = bytes(range(256))


def traces_left():
    """All that a machine could leave in this process, or change of it."""
    tasks = Path("/proc/self/task")
    return {
        "children": "".join(file.read_text() for file in tasks.glob("*/children")),
        "descriptors": sorted(os.listdir("/proc/self/fd")),
        "threads": threading.active_count(),
        "files": os.listdir(tempfile.gettempdir()),
        "handlers": [signal.getsignal(number) for number in signal.valid_signals()],
        "mask": signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "collects": gc.isenabled(),
        "directory": os.getcwd(),
    }


@pytest.fixture(autouse=True)
def _leaves_nothing(tmp_path, build_dir, monkeypatch, capfd):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("SKERRY_BUILD", str(build_dir))
    monkeypatch.chdir(tmp_path)
    gc.disable()  # No collection is to clean up after us, or to be turned on.
    before = traces_left()
    yield
    after = traces_left()
    gc.enable()
    assert after == before
    assert capfd.readouterr() == ("", "")


def boot(**options):
    return skerry.Machine(**{"timeout": TIME_LIMIT, **options})


@pytest.mark.parametrize("seed", [1, pytest.param(None, marks=thorough)])
def test_each_line_has_its_own_streams_and_status(seed):
    with boot(seed=seed) as machine:
        data = EVERY_BYTE * 40
        result = machine.run("cat; echo -n oh >&2; exit 3", data)
        assert (result.status, result.stdout, result.stderr) == (3, data, b"oh")
        assert machine.run("head -c 2", "unread\n" * 999).text == "un"
        assert machine.run("cat").stdout == b""
        assert machine.run("echo 'open").status == 2
        assert machine.run("").status == 0
        machine.run("cd /tmp; A='ä b'")
        assert machine.run('echo "$A"\npwd; ls').text == "ä b\n/tmp\n"


def test_an_answer_is_found_however_the_bytes_arrive():
    mark = b"m" * 15 + b"!"
    stream = b"one m" + mark + ANSWER.pack(ANSWER_PIECE, 2) + b"fi" + b"two"
    stream += mark + ANSWER.pack(0, 2) + b"le" + b"later"
    with ExitStack() as stack:
        reader, writer = os.pipe()
        stack.callback(os.close, reader)
        stack.callback(os.close, writer)
        for size in range(1, len(stream) + 1):
            output = _Output(reader)
            for at in range(0, len(stream), size):
                os.write(writer, stream[at : at + size])
                output.receive(mark)
            assert (output.answer, output.take()) == ((0, b"file"), b"one mtwo")
            output.expect_answer()
            assert output.take() == b"later"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"core": 2}, 'there is no option "core"; there are .*cores'),
        ({"cores": 0}, 'cores: "0" is not a whole number from 1'),
        ({"seed": True}, 'seed: "True" is not a whole number'),
        ({"seed": 1, "parallel": True}, "parallel does not go with seed"),
        ({"timeout": float("nan")}, "timeout: nan is not a number of seconds"),
        ({"add": "file"}, r"add: give a list, like \['file'\]"),
        ({"qemu": "-d guest_errors"}, r"qemu: .*, like \['-d', 'guest_errors'\]"),
        ({"add": [Path("no:such")]}, "^add: /.*/no:such: No such file"),
        ({"disk": "a\0b"}, "disk: .* has a zero byte"),
        ({"settings": {"pe.core.cuont": 1}}, "^settings: pe.core.cuont: "),
        ({"settings": {"pe": {"core": {}}}}, "^settings: pe: give each key in full"),
        ({"add": [("a", "b", "c")]}, "^add: .* is neither a path nor a pair"),
        ({"get": ["/"]}, "^get /: say where"),
        ({"trace_kind": ["syscall"]}, "^trace_kind and trace_vpe need trace$"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(skerry.SkerryError, match=cause):
        skerry.Machine(**options)


@thorough
def test_a_main_program_that_is_no_shell_is_refused(tmp_path):
    Path("m.toml").write_text('extends = "default"\nprogram.shell.builtin = "pipe"\n')
    with pytest.raises(skerry.SkerryError, match=r"main.* must be the shell"):
        boot(manifest=tmp_path / "m.toml")


@thorough
@pytest.mark.parametrize("board", ["default", "spm"])
def test_files_go_in_and_out_under_any_name(board, tmp_path):
    name = "a: b,'$x\" ä\n*"
    Path(name, "empty").mkdir(parents=True)
    Path(name, "run").write_text("echo ran\n")
    Path(name, "run").chmod(0o775)
    Path(name, "link").symlink_to("run")
    options = {"add": [(Path(name), "early")], "get": [(name, "got:it")]}
    with boot(board=board, seed=0, disk="d", **options) as machine:
        os.chdir("/")
        machine.add(tmp_path / name)
        machine.write(f"{name}/new/data", EVERY_BYTE * 999)
        assert machine.read(f"/home/{name}/new/data") == EVERY_BYTE * 999
        assert machine.run("early/link; a*/link").text == "ran\nran\n"
        assert machine.run("stat -c %a a*/run").text == "775\n"
    os.chdir(tmp_path)
    assert sorted(os.listdir("got:it")) == ["empty", "link", "new", "run"]
    with boot(disk="d") as machine:
        assert machine.read("early/run") == b"echo ran\n"


@thorough
def test_a_call_that_is_refused_leaves_the_machine_running():
    with boot(seed=0, settings={"files.home": "1MiB", "files.root": "1MiB"}) as machine:
        machine.write("kept", "old")
        for call, cause in [
            (lambda: machine.read("none"), "/home/none: no such file"),
            (lambda: machine.read("/bin"), "/bin: is a directory"),
            (lambda: machine.write("kept", bytes(2 << 20)), "/home/kept: no space"),
            (lambda: machine.write("kept/x", ""), "not a directory"),
            (lambda: machine.write("x", 5), "data: "),
            (lambda: machine.add("none"), "none: No such file"),
            (lambda: machine.run("wc", bytes(2 << 20)), "input: .* no space"),
            (lambda: machine.run("a\0"), "line: .* zero byte"),
            (lambda: machine.run(["ls"]), "line: "),
            (lambda: machine.run(":" * 2**19), "line: .* at most 256 KiB"),
            (lambda: machine.run("ls none").check(), "(?s)status 1 from: ls.*No such"),
        ]:
            with pytest.raises(skerry.SkerryError, match=cause):
                call()
        assert machine.run("cat kept").text == "old"
    with pytest.raises(skerry.SkerryError, match="has ended: it was closed"):
        machine.run("true")


@thorough
def test_a_job_in_the_background_lasts_and_spoils_no_file():
    with boot(seed=3) as machine:
        machine.write("data", EVERY_BYTE * 400)
        noise = machine.run("sh -c 'while :; do echo y; done' & sleep 0.01").stdout
        assert machine.read("data") == EVERY_BYTE * 400
        noise += machine.run("kill $!").check().stdout
        assert noise
        assert noise == b"y\n" * (len(noise) // 2)


@thorough
def test_a_line_s_counts_are_those_of_stats():
    with boot(seed=0, stats="stats.json") as machine:
        result = machine.run("region begin r; seq 99 | /accel/rot13; region end r")
    regions = json.loads(Path("stats.json").read_text())["regions"]
    assert result.stats["regions"] == {"r": regions["r"]}
    for name in ("time_ns", "idle_ns", "total", "pes"):
        assert result.stats["run"][name] == regions["(line)"][name]
    whole = result.count("instructions")
    assert 0 < result.count("instructions", vpe="seq") < whole
    assert 0 < result.count("instructions", region="r") < whole
    with pytest.raises(skerry.SkerryError, match=r'no VPE "sed"; there are .*seq'):
        result.count("syscalls", vpe="sed")


@thorough
def test_the_same_calls_give_the_same_counts_in_any_thread():
    def calls(machine):
        with machine:
            machine.write("words", "b\na\n" * 2000)
            lines = ["sleep 1 &", "sort words - | uniq -c", "wait; date +%s"]
            return [machine.run(line, "c\n" * 3000).check() for line in lines]

    # The threads that have started them are gone before they are used.
    with ThreadPoolExecutor(3) as pool:
        machines = list(pool.map(lambda seed: boot(seed=seed), [5, 5, 6]))
    with ThreadPoolExecutor(3) as pool:
        first, second, other = pool.map(calls, machines)
    assert first == second
    assert first[1].stdout == other[1].stdout
    assert first[1].stats != other[1].stats


@thorough
def test_a_timeout_says_who_waits_and_saves_the_files():
    machine = boot(get=["made"], trace="trace", trace_kind=["region"])
    with pytest.raises(skerry.SkerryError, match="only a machine with a seed"):
        machine.run("echo so far > made").count("instructions")
    with pytest.raises(skerry.TimedOutError) as caught:
        machine.run("cat made; sleep 999 | cat", timeout=3)
    text = str(caught.value)
    assert text.startswith("timed out after 3 s, in: cat made; sleep 999 | cat\n")
    assert "waits for data in pipe 1, which sleep" in text
    assert caught.value.result.stdout == Path("made").read_bytes() == b"so far\n"
    assert "(line)" in Path("trace").read_text()


@thorough
def test_a_crash_has_its_backtrace_apart_from_the_streams(tmp_path):
    for name, level in [("first", "-O1"), ("fruit", "-O0")]:
        source = ROOT / "docs/examples/fruit.c"
        execute([ROOT / "skerry", "cc", level, "-o", name, source], tmp_path).check()
    with boot(seed=0, add=["first"]) as machine:
        # The first look at the machine lists its programs, which then grow by one.
        assert "backtrace of first" in machine.run("./first").report
        machine.add("fruit")
        for _ in range(12):
            result = machine.run("./fruit")
            assert " in main at " in result.report
        assert (result.status, b"backtrace" in result.stderr) == (139, False)
        with pytest.raises(skerry.StatusError, match="backtrace of fruit"):
            result.check()
        assert machine.run("true").report == ""


@thorough
def test_a_panic_is_an_exception_with_the_kernel_s_backtrace(tmp_path):
    script = ["break sys_create_vpe", "shell echo > ready", "continue", "delete"]
    script += ["set $pc = 0", "detach"]
    command = [ROOT / "skerry", "debug", "--attach", "--", "-nx", "-batch"]
    command += [word for each in script for word in ("-ex", each)]
    os.mkfifo("ready")
    with boot() as machine, ThreadPoolExecutor(1) as pool:
        environment = ["env", f"TMPDIR={tempfile.gettempdir()}"]
        gdb = pool.submit(execute, [*environment, *command], tmp_path)
        gdb.add_done_callback(lambda _: os.close(os.open("ready", os.O_RDWR)))
        Path("ready").read_text()
        with pytest.raises(skerry.MachineError) as caught:
            machine.run("/bin/true")
    for part in ("status 125, in: /bin/true", " in kernel_main ", "kernel panic: "):
        assert part in str(caught.value)


@thorough
def test_a_qemu_that_is_killed_is_an_exception():
    machine = boot()
    os.kill(int(traces_left()["children"]), signal.SIGKILL)
    with pytest.raises(skerry.MachineError, match="QEMU was killed by signal 9"):
        machine.run("cat", bytes(1 << 20))


@thorough
def test_a_file_that_cannot_be_had_fails_the_close_but_hides_no_error():
    with pytest.raises(skerry.MachineError, match=r"\nget: .*none"):
        boot(get=["none"]).close()
    with pytest.raises(KeyError) as caught, boot(get=["none"]):
        raise KeyError
    assert "\nget: " in caught.value.__notes__[0]


@thorough
def test_an_interrupt_ends_the_machine():
    machine = boot()
    main = threading.get_ident()
    timer = threading.Timer(0.3, signal.pthread_kill, [main, signal.SIGUSR1])
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        machine.run("sleep 999")
    timer.join()
    signal.signal(signal.SIGUSR1, before)


@thorough
def test_another_thread_can_close_a_busy_machine():
    with ThreadPoolExecutor(1) as pool:
        with boot() as machine:
            line = pool.submit(machine.run, "sleep 999")
            with pytest.raises(TimeoutError):
                line.result(0.3)
        assert isinstance(line.exception(), skerry.SkerryError)


@thorough
def test_a_forgotten_machine_ends_and_saves_its_disk(tmp_path):
    script = "import skerry; m = skerry.Machine(disk='d'); m.write('a', 'kept')"
    environment = [f"PYTHONPATH={ROOT / 'tools'}", f"TMPDIR={tempfile.gettempdir()}"]
    execute(["env", *environment, sys.executable, "-c", script], tmp_path).check()
    assert boot(disk="d").read("a") == b"kept"


@thorough
def test_call_uses_the_caller_s_streams(capfd):
    with ThreadPoolExecutor(1) as pool:
        status = pool.submit(skerry.call, "echo a; echo b >&2; exit 7", stats="s")
    assert (status.result(), *capfd.readouterr()) == (7, "a\n", "b\n")
    assert json.loads(Path("s").read_text())["run"]["total"]["syscalls"] > 0
    assert skerry.call("sleep 999", timeout=0.5) == 124
    assert capfd.readouterr().err.startswith("skerry: timed out after 0.5 s\n")


@thorough
def test_snapshot_in_a_line_gives_the_true_reason():
    with boot() as machine:
        result = machine.run("snapshot")
    cause = "no snapshot: its shell serves a Python program, which cannot be saved"
    assert (result.status, result.report) == (1, cause)


@thorough
@pytest.mark.parametrize("directory", ["/tmp", "/", "."])
def test_a_file_that_is_added_to_a_directory_goes_into_it(directory):
    Path("early").write_text("1")
    Path("late").write_text("2")
    with boot(add=[("early", directory)]) as machine:
        machine.add("late", directory)
        assert machine.run(f"cd {directory}; cat early late").check().text == "12"


@thorough
def test_the_plugin_asks_only_for_what_debian_s_pytest_has(monkeypatch):
    """That one runs on pluggy 1.0, whose marker has these keywords."""
    known = {"hookwrapper", "optionalhook", "tryfirst", "trylast", "specname"}
    asked = set()
    monkeypatch.setattr(pytest, "hookimpl", lambda **given: asked.update(given) or id)
    runpy.run_path(str(ROOT / "tools/skerry/pytest_plugin.py"))
    assert asked
    assert asked <= known
