# SPDX-License-Identifier: GPL-2.0-or-later
"""The shell, ps and lspe: against dash, on bad input, and at the prompt."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from support.commands import PROGRAM_SOURCES, Run, execute, without_backtraces
from support.terminal import CTRL_A, CTRL_C, CTRL_D, OpenTerminal, enter

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
UP, LEFT = "\x1b[A", "\x1b[D"


def rows_by_name(ps: str) -> dict[str, list[str]]:
    return {row[4]: row for row in map(str.split, ps.splitlines())}


def write(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)


@pytest.fixture
def home(tmp_path: Path, build_dir: Path) -> Path:
    """A tree for `--add home:/home`, with the test programs in it."""
    (tmp_path / "home").mkdir()
    for name in "actor", "giant":
        shutil.copy(build_dir / "tests/e2e/programs" / name, tmp_path / "home")
    return tmp_path / "home"


def run_without_leaks(run: Run, lines: str, *options: str) -> tuple[str, str]:
    """Run the lines twice, and return what they wrote the second time.

    Servers keep some things from their first use on, so only the second
    round must leave the machine as it found it.
    """
    mark = "echo ==; echo == >&2"
    script = [lines, mark, "lspe -r", mark, lines, mark, "lspe -r"]
    result = run("\n".join(script), "--add", "home:/home", *options)
    assert result.status == 0, result.err
    _, before, out, after = result.out.split("==\n")
    assert "objects" in before
    assert after == before
    return out, result.err.split("==\n")[2]


def test_lines_do_what_dash_does(run: Run, home: Path) -> None:
    shutil.copy(PROGRAM_SOURCES / "posix.sh", home)
    for name in "a.txt", "b.txt", "two words.txt", "café.txt", ".hidden":
        write(home / name, name + "\n")
    write(home / "plain", 'echo $0 $# "$1"\nexit 5\n', 0o755)
    write(home / "dir/inner", "echo $0\n", 0o755)
    (home / "dir/below").mkdir()
    (home / "link").symlink_to("dir/below")

    ours = run("shell posix.sh 'one two' '' three", "--add", "home:/home")
    dash = execute(
        ["env", "LC_ALL=C", "dash", "posix.sh", "one two", "", "three"], home
    )
    assert ours.out.splitlines() == dash.out.splitlines()
    assert (ours.status, ours.err) == (dash.status, "")


def test_a_line_leaves_its_input_to_commands(run: Run) -> None:
    result = run("pwd; time cat | wc -c; echo $HOME $PATH >&2; exit 9", stdin=b"abc")
    assert (result.status, result.out) == (9, "/home\n3\n")
    counters = r"instructions .*\nmessages .*\nbytes .*\n"
    assert re.fullmatch(counters + r"real \d+\.\d{6}s\n/home /bin\n", result.err)


def test_commands_on_standard_input_leave_the_rest_of_it(run: Run) -> None:
    assert run("shell", stdin=b"echo one\ncat\nexit 3\n").check() == "one\nexit 3\n"


def test_scripts_from_windows_and_with_awkward_names_run(run: Run, home: Path) -> None:
    body = b"x='a b'\r\n\r\necho \"$x\" \\\r\n $1 > 'd\xc3\xa9j\xc3\xa0 vu'\r\ncat d?j*"
    write(home / "é 1", BYTE_ORDER_MARK + body, 0o755)
    write(home / "é 2", b"#!/bin/shell\r\n" + body, 0o755)
    write(home / "é 3", BYTE_ORDER_MARK + b"#!/bin/shell\r\n" + body, 0o755)
    write(home / "empty", "", 0o755)
    line = "./é\\ 1 1; './é 2' 2; ./*3 3; shell 'é 1' 4; ./empty && ls d*"
    assert run(line, "--add", "home:/home").check() == (
        "a b 1\na b 2\na b 3\na b 4\ndéjà vu\n"
    )


SH_SCRIPT = b"""#!/bin/sh -u

if [ $# = 1 ]; then
    echo "$0 $1 $LINENO" \\
        >out
fi
read input && cat out - <<END
$input
END
missing
cat "$0" >copy; exit 3
"""
SH_STARTS = [
    "'./é 1'",
    "sh -o nounset +x -- 'é 1'",
    "busybox ash 'é 1'",
    "sh -c 'env sh \"$@\"' - 'é 1'",
]


@pytest.mark.parametrize(
    ("mark", "line_end"),
    [
        (BYTE_ORDER_MARK, b"\r\n"),
        pytest.param(BYTE_ORDER_MARK, b"\n", marks=pytest.mark.thorough),
        pytest.param(b"", b"\r\n", marks=pytest.mark.thorough),
        pytest.param(b"", b"\n", marks=pytest.mark.thorough),
    ],
)
def test_busybox_runs_a_script_from_windows_as_a_clean_one(
    run: Run, home: Path, mark: bytes, line_end: bytes
) -> None:
    saved = mark + SH_SCRIPT.replace(b"\n", line_end)
    write(home / "é 1", saved, 0o755)
    line = "".join(f"echo in | {start} word; echo $?; " for start in SH_STARTS)
    result = run(line, "--add", "home:/home", "--get", "copy")
    names = ["./é 1", "é 1", "é 1", "é 1"]
    assert result.out == "".join(f"{name} word 4\nin\n3\n" for name in names)
    assert result.err == "".join(
        f"{name}: line 10: missing: not found\n" for name in names
    )
    assert (home.parent / "copy").read_bytes() == saved


@pytest.mark.thorough
def test_only_the_script_of_busyboxs_sh_is_cleaned(run: Run, home: Path) -> None:
    write(home / "text", BYTE_ORDER_MARK + b"echo 'a\r\nb'\r\n")
    write(home / "quoted", BYTE_ORDER_MARK + b"\necho 'a\r\nb'\0 | wc -c\n")
    write(home / "long", b"\r\n" + b"x=$((x + 1))\r\n" * 20_000 + b"echo $x\r")
    line = """
        sh quoted; sh long; sh -c 'echo $0' text; echo 'echo $1' | sh -s text
        mkfifo fifo; echo 'echo piped' > fifo & sh fifo
        cp /bin/shell sh; ./sh -e text
    """
    result = run(line, "--add", "home:/home")
    assert result.out == "5\n20000\ntext\ntext\npiped\n"
    assert "-e: usage" in result.err


@pytest.mark.thorough
def test_a_script_too_large_to_be_cleaned_says_so(run: Run, home: Path) -> None:
    write(home / "small", b"#!/bin/sh\r\necho fits\r\n")
    line = "sh small; cp small huge; truncate -s 1G huge; sh huge"
    result = run(line, "--board", "spm", "--add", "home:/home")
    assert (result.status, result.out) == (126, "fits\n")
    assert result.err.startswith("huge: has CRLF line ends or a byte-order mark")


def test_a_script_stops_at_a_syntax_error(run: Run, home: Path) -> None:
    write(home / "loop", "echo a\nmissing\nfor i in 1 2\ndo echo $i; done\n")
    result = run("shell loop; echo $?\necho b; echo 'c", "--add", "home:/home")
    assert (result.status, result.out) == (2, "a\n2\n")
    assert result.err.splitlines() == [
        "loop: line 2: missing: command not found",
        "loop: line 3: syntax error: this shell has no 'for'; "
        "use BusyBox's sh for that",
        "shell: syntax error: a single quote is not closed",
    ]


def test_a_fault_is_named_wherever_it_happens(run: Run, home: Path) -> None:
    out, err = run_without_leaks(
        run,
        "./actor fault; echo $?\n"
        ": | ./actor trap | exit 4; echo $?\n"
        "./actor fault & wait $!; echo $?",
    )
    assert out == "139\n4\n139\n"
    err = without_backtraces(err, 3)
    who = r"actor \(VPE \d+, PE \d+\): "
    fault = who + r"write to unmapped address 0x10 at 0x4\w{5} \(null pointer\)\n"
    assert re.fullmatch(fault + who + r"illegal instruction at 0x4\w{5}\n" + fault, err)


def with_vast_segment(program: bytes) -> bytes:
    """Gives the first segment that is loaded a size of 2**63 in memory."""
    (header,) = struct.unpack_from("<Q", program, 32)
    while struct.unpack_from("<I", program, header) != (1,):
        header += 56
    return program[: header + 40] + struct.pack("<Q", 2**63) + program[header + 48 :]


def test_what_cannot_run_gets_a_plain_message(run: Run, home: Path) -> None:
    program = (home / "actor").read_bytes()
    write(home / "picture", b"\x89PNG\r\n\x1a\necho ran\n", 0o755)
    write(home / "zeros", b"echo ran\n\0", 0o755)
    write(home / "cut", program[:2000], 0o755)
    write(home / "vast", with_vast_segment(program), 0o755)
    write(home / "orphan", "#!/bin/missing\n", 0o755)
    write(home / "mac", "#!/bin/shell\recho ran\r", 0o755)
    write(home / "text", "echo ran\n")
    cases = {
        "./picture": (126, "./picture: not an executable"),
        "./zeros": (126, "./zeros: not an executable"),
        "./cut": (126, "./cut: a damaged ELF file"),
        "./vast": (126, "./vast: too large for the address space"),
        "./orphan": (126, "./orphan: the interpreter on its #! line was not found"),
        "./mac": (126, "./mac: a carriage return: lines must end in LF or CR LF"),
        "./text": (126, "./text: not executable: it lacks the x permission"),
        "/tmp": (126, "/tmp: is a directory"),
        "./none": (127, "./none: no such file or directory"),
        "actor": (127, "actor: command not found; did you mean ./actor?"),
        "shell actor": (126, "actor: not a script: this is not text in UTF-8"),
        "@gpu ps": (126, "@gpu: no kind or group of PEs has this name; see lspe"),
        "@host-port ps": (126, "@host-port: such a PE runs no programs"),
        "@pe=0 ps": (126, "@pe=0: such a PE runs no programs"),
        "@pe=999 ps": (126, "@pe=999: no PE has this number; see lspe"),
        "@pe=spm ps": (2, "@pe=spm: give the number of a PE; see lspe"),
        "@pe= ps": (2, "@pe=: give the number of a PE; see lspe"),
        "@paged @pe=1 ps": (2, "@pe=1: a stage can have one '@' for its PE"),
        "@priority=32 ps": (2, "@priority=32: the priorities are 0 to 31"),
        "@priority=-1 ps": (2, "@priority=-1: the priorities are 0 to 31"),
        "@priority=1 @priority=2 ps": (2, "@priority=2: a stage can have one priority"),
        "@priority=25 ps": (
            126,
            "@priority=25: higher than this shell's own, which is 24",
        ),
        "ps < none": (1, "none: no such file or directory"),
        "kill 1": (1, "kill: 1: no such process among those that this shell started"),
        "kill -STOP 9": (2, "kill: STOP: the signals are HUP (1) to TERM (15)"),
        "wait %1": (127, "wait: %1: no such job in this shell"),
        "export 'a\tb'": (2, "export: 'a?b' is no variable's name"),
        "cd text": (1, "cd: text: not a directory"),
    }
    out, err = run_without_leaks(run, "\n".join(f"{c}; echo $?" for c in cases))
    assert out.split() == [str(status) for status, _ in cases.values()]
    assert err.splitlines() == [f"shell: {text}" for _, text in cases.values()]


@pytest.mark.needs_groups(reason="it names three groups")
def test_a_large_program_needs_a_large_scratchpad(run: Run, home: Path) -> None:
    out, err = run_without_leaks(
        run, "@small ./giant; echo $?; @large ./giant; echo $?; @paged ./giant; echo $?"
    )
    assert out == "126\n0\n0\n"
    assert re.fullmatch(r"shell: ./giant: .* too large for the scratchpad .*\n", err)


@pytest.mark.own_cores(reason="counts the cores")
def test_without_a_free_pe_nothing_of_a_pipeline_runs(run: Run, home: Path) -> None:
    write(home / "kept", "kept\n")
    # Scratchpads are not shared without swap. init, four servers and the shell take 6.
    out, err = run_without_leaks(
        run,
        "echo a > kept | cat | tr a b | wc; echo $?\n"
        "sleep 99 | sleep 99 & ps; echo $?; kill %1; wait\n"
        "cat kept | cat",
        *("--board", "spm", "--cores", "8", "--set", "kernel.swap=0B"),
    )
    assert out == "126\n126\nkept\n"
    assert err.splitlines() == [
        "shell: tr: cannot start: no free PE",
        "shell: ps: cannot start: no free PE",
    ]


@pytest.mark.long
def test_past_the_limit_of_vpes_nothing_of_a_pipeline_runs(
    run: Run, home: Path
) -> None:
    write(home / "kept", "kept\n")
    out, err = run_without_leaks(
        run,
        f"echo a > kept {'| cat ' * 20}; echo $?; cat kept | cat",
        *("--set", "kernel.vpes=20"),
    )
    assert out == "126\nkept\n"
    assert err == "shell: cat: cannot start: the quota of VPEs is used up\n"


def test_a_full_disk_is_reported_and_can_be_emptied(run: Run, home: Path) -> None:
    out, err = run_without_leaks(
        run,
        "cat /dev/zero > full; echo $?; echo a > more; echo $?\n"
        "rm full; echo b > more; cat more; rm more",
        "--set",
        "files.home=4MiB",
    )
    assert out == "1\n1\nb\n"
    assert err.lower().count("no space left on device") == 2


def test_a_service_is_reached_only_with_its_grant(run: Run, home: Path) -> None:
    out, err = run_without_leaks(
        run,
        "serve one ./actor serve one; first=$!; serve two ./actor serve two &\n"
        "second=$!; with one ./actor call one; with one,two ./actor call one\n"
        "with two ./actor call one; with one ./actor serve one\n"
        "true && with two ./actor call two & wait $!\n"
        "serve one ./actor serve one; echo $?; serve three ./none; echo $?\n"
        "kill $first; serve one ./actor serve one; with one ./actor call one\n"
        "kill $! $second; with one ./actor call one; echo $?; wait",
    )
    assert out.splitlines() == [
        "one: call 1",
        "one: call 2",
        "actor: no service of this name was granted",
        "actor: the capability lacks the right",
        "two: call 1",
        "126",
        "127",
        "one: call 1",
        "126",
    ]
    assert err.splitlines() == [
        "shell: serve: there is a service named 'one' already",
        "shell: ./none: no such file or directory",
        "shell: with: this shell has no service named 'one'",
    ]


@pytest.mark.own_cores(reason="each stage is to have its own")
def test_ps_and_lspe_show_each_stage_on_its_own_pe(run: Run) -> None:
    output = run(
        "sleep 99 | @large tail & echo $$ $!; echo; ps; echo; lspe; echo\n"
        "kill -KILL $!; kill %1; wait $!; echo $?"
    ).check()
    ids, ps, lspe, status = output.split("\n\n")
    vpes = rows_by_name(ps)
    pes = {row[-1]: row for row in map(str.split, lspe.splitlines())}
    assert vpes["NAME"][:5] == ["VPE", "PE", "KIND", "STATE", "NAME"]
    assert ids.split() == [vpes["shell"][0], vpes["tail"][0]]
    for name in "shell", "sleep", "tail":
        assert [pes[name][-2], pes[name][0]] == vpes[name][:2]
    assert (pes["sleep"][1], pes["tail"][1]) == ("core", "large")
    assert pes["(kernel)"][0] == "0"
    assert status == "137\n"


@pytest.mark.own_cores(reason="is about one core")
def test_ps_and_lspe_show_a_shared_core(run: Run) -> None:
    ps, lspe = run("ps; echo; lspe", "--cores", "1").check().split("\n\n")
    vpes = rows_by_name(ps)
    assert vpes.pop("NAME")[5:] == ["ACTIVITY", "PRIORITY", "SWITCHES"]
    assert vpes.pop("host-port")[3:6] == ["created", "host-port", "-"]
    servers = dict.fromkeys(["terminal", "fs", "pager", "pipe", "process"], "28")
    priorities = {"init": "31", **servers, "shell": "24", "ps": "16"}
    assert {name: row[6] for name, row in vpes.items()} == priorities
    assert {(row[1], row[3]) for row in vpes.values()} == {("1", "running")}
    assert vpes["shell"][5] == "blocked"
    assert vpes["ps"][5] in ("running", "waiting", "ready")
    assert all(int(row[7]) > 0 for row in vpes.values())
    assert re.search(r"^  1  core .* lspe \+7 suspended$", lspe, re.MULTILINE)


def test_a_command_gets_its_priority_and_its_pe(run: Run, home: Path) -> None:
    own = "ps | awk '$5 == \"ps\" { print $7 }'"
    write(home / "own", own, 0o755)
    cases = {
        own: "16",
        f"@priority=0 {own}": "0",
        f"p=24; @priority=$p {own}": "24",
        f"true && @priority=20 {own} & wait": "20",
        "@priority=20 ./own": "16",
        "@priority=5 ./own": "5",
        "@priority=3 @pe=1 ps | awk '$5 == \"ps\" { print $2, $7 }'": "1 3",
        "./actor nice; @priority=20 ./actor nice": "0\n-4",
    }
    result = run("\n".join([*cases, "@speed=1 ps"]), "--add", "home:/home")
    assert result.out == "".join(f"{out}\n" for out in cases.values())
    assert result.err == (
        "shell: syntax error: '@speed=1' names no kind or group of PEs, "
        "and is neither @pe=N nor @priority=N\n"
    )


@pytest.mark.own_cores(reason="is about one core")
@pytest.mark.parametrize(
    "board", ["default", pytest.param("spm", marks=pytest.mark.long)]
)
def test_a_spinning_job_lets_the_next_one_finish(
    run: Run, home: Path, board: str
) -> None:
    line = (
        "./actor spin > log & sh -c 'until [ -s log ]; do :; done'\n"
        "seq 1000 | sort -rn | head -n 1; cat log; kill $!; wait $!"
    )
    result = run(line, "--add", "home:/home", "--cores", "1", "--board", board)
    assert (result.status, result.out, result.err) == (143, "1000\nspinning\n", "")


@pytest.mark.own_cores(reason="is about one core")
def test_a_job_that_is_stuck_is_named(run: Run, home: Path) -> None:
    line = "./actor spin > log & ./actor stick & wait $!"
    result = run(line, "--add", "home:/home", "--cores", "1")
    assert result.status == 137
    report = r"actor \(VPE \d+, PE 1\): stuck: it did not give up its PE in time\n"
    assert re.fullmatch(report, result.err)


def test_lines_are_edited_recalled_and_completed(
    terminal: OpenTerminal, home: Path
) -> None:
    write(home / "mes données/été.txt", "summer\n")
    session = terminal("run", "--add", "home:/home")
    session.expect("Type 'help'")
    session.expect("skerry:/home$ ")
    assert enter(session, f"cho aéc{LEFT}\x7fb{CTRL_A}e") == ["abc"]
    assert enter(session, f"{UP}d") == ["abcd"]
    assert enter(session, "sha256s\tm\t\t| cut -c 65-") == ["  mes données/été.txt"]
    assert enter(session, "history | head -n 1") == ["    1  echo abc"]
    assert "  exit [STATUS]" in "\n".join(enter(session, "help"))
    assert "'if'" in enter(session, "if true")[0]

    session.send("cd m\t\recho 'a\rb' |\rtr ab AB\rhead -n 1 | rev\rdeppy\r")
    session.expect("skerry:/home/mes données$ ")
    session.expect("A\r\nB\r\n")
    session.expect("ypped\r\n")
    session.expect()
    session.send("false\r" + CTRL_D)
    assert session.wait() == 1


def test_ctrl_c_ends_only_the_foreground(terminal: OpenTerminal, home: Path) -> None:
    write(home / "script", "echo started\nsleep 99 | cat\necho script goes on\n", 0o755)
    session = terminal("run", "--add", "home:/home")
    session.expect()
    [job] = enter(session, "sleep 99 && true &")
    for line in "./script; echo line goes on", "echo started; wait":
        session.send(line + "\r")
        session.expect("started\r\n")
        session.send(CTRL_C)
        assert "goes on" not in session.expect()
        assert enter(session, "echo $?") == ["130"]
    session.send("echo dropped" + CTRL_C)
    session.expect("^C")
    session.expect()
    assert enter(session, "ps | grep -c -e sleep -e cat") == ["1"]
    assert enter(session, "jobs") == [f"{job}  Running  sleep 99 && true"]

    report = enter(session, "kill %1; stty raw -echo")
    assert report == [f"{job}  Terminated  sleep 99 && true"]
    session.send("echo started; cat\r")
    session.expect("started\r\n")
    session.send("ab\x7fc\r" + CTRL_D)
    assert session.expect().count("ac\r\n") == 1
    session.send("exit 4\r")
    assert session.wait() == 4


@pytest.mark.long
def test_ctrl_c_spares_a_second_interactive_shell(terminal: OpenTerminal) -> None:
    session = terminal("run")
    session.expect()
    enter(session, "shell")
    session.send("x=inner; echo started; sleep 99\r")
    session.expect("started\r\n")
    session.send(CTRL_C)
    session.expect()
    assert enter(session, "echo $x; exit 3") == ["inner"]
    assert enter(session, "echo $? $x") == ["3"]


@pytest.mark.own_cores(reason="is about one core")
def test_the_keyboard_reaches_programs_on_one_core(
    terminal: OpenTerminal, home: Path
) -> None:
    session = terminal("run", "--add", "home:/home", "--cores", "1")
    session.expect()
    for prefix in "", "@priority=24":
        session.send(f"{prefix} ./actor spin\r")
        session.expect("spinning\r\n")
        session.send(CTRL_C)
        session.expect()
        assert enter(session, "echo $?") == ["130"]

    session.send("./actor spin & ./actor await\r")
    session.expect("the time limit has passed\r\n")
    session.send("typed\r")
    session.expect("read typed\r\n")
    session.expect()
    session.send("exit 4\r")
    assert session.wait() == 4


def test_ctrl_c_ends_a_line_given_with_c(terminal: OpenTerminal) -> None:
    session = terminal("run", "-c", "echo started; sleep 99\nexit 0")
    session.expect("started")
    session.send(CTRL_C)
    assert session.wait() == 130
