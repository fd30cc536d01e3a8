# SPDX-License-Identifier: GPL-2.0-or-later
"""Does what a page of the manual tells its reader to do, and compares the output.

    follow("docs/tour.md", tmp_path)
    follow("docs/debugging.md", tmp_path, section="A crash")

The reader works in the given directory, with `skerry` and `meson` on the PATH.

    as `dir/a.c`:    before a code block of any language, saves the block
    ```console       is a transcript. Other blocks, such as ```sh, are not run.

In a transcript:

    $ LINE               goes to Bash. `cd`, `export` and `$?` carry over, and a
                         final backslash continues the line. It has to succeed,
                         or to fail if it ends in `# fails`.
    skerry:/home$ LINE   is typed on a terminal, into the `$` command before it
    (gdb) LINE           goes to the GDB of the last `$ skerry debug`
    ^C                   in GDB's output: Ctrl-C, once the machine is idle
    ...                  in output: any text, or on a line of its own any lines

SKERRY_UPDATE_DOCS=1 writes the real output into the page, except where output
with `...` still matches.
"""

import contextlib
import os
import re
import shlex
import tempfile
import time
from pathlib import Path

from support.commands import ROOT, SKERRY, TIME_LIMIT, execute
from support.gdb_driver import Gdb
from support.processes import children_of, thread_states_of
from support.projects import MESON
from support.terminal import Terminal

PROMPT = r"(?:\$|\(gdb\)|skerry:\S*\$) "
BLOCK = re.compile(r"(?:\bas\s`([^`\s]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.S | re.M)
TYPED = re.compile(rf"^({PROMPT})((?:.*\\\n)*.*)\n((?:(?!{PROMPT}).*\n)*)", re.M)
# Escape sequences, and the row of blanks with which the shell finds a line's start
CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]| *\r")
CTRL_C = "^C\n"
# What an edit elsewhere changes: addresses, lines, and the numbers of inferiors
PLACES = re.compile(
    r"0x[0-9a-f]+|(?<=_entries\+)\d+|(?<=\.[chS]:)\d+|^\d+ +|(?<=hread )\d+", re.M
)


def matches(shown, output):
    pattern = "".join(
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, output) is not None


def wait_until_idle(launcher):
    """QEMU is its first child. A machine that hangs takes no CPU time."""
    qemu = children_of(launcher)[0]
    deadline, quiet = time.monotonic() + TIME_LIMIT, 0
    while quiet < 10:
        assert time.monotonic() < deadline
        quiet = quiet + 1 if set(thread_states_of(qemu)) == {"S"} else 0
        time.sleep(0.02)


class Reader:
    """Types what a transcript has after its prompts, and returns the output."""

    def __init__(self, directory, command, stack):
        self.directory, self.stack = directory, stack
        self.gdb = self.terminal = None
        self.status = 0
        private = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (private / "skerry").symlink_to(command)
        (private / "meson").symlink_to(MESON)
        (private / "state").write_text(f'PATH={shlex.quote(str(private))}:"$PATH"')
        self.state = shlex.quote(str(private / "state"))

    def bash(self, script):
        return ["bash", "-c", f"exec 2>&1; . {self.state}; {script}", "bash"]

    def run(self, line):
        save = f'{{ export -p; echo "cd ${{PWD@Q}}"; }} >{self.state}'
        script = f"trap {shlex.quote(save)} EXIT; (exit {self.status}); {line}"
        result = execute(self.bash(script), self.directory)
        self.status = result.status
        failed = result.status != 0
        assert failed == line.endswith("# fails"), f"$ {line}\n{result.out}"
        return result.out

    def start_gdb(self, line):
        self.finish()
        separator = () if " -- " in line else ("--",)
        self.gdb = Gdb(self.bash(f'exec {line} "$@"'), self.directory, separator)
        self.stack.callback(self.gdb.close)
        return ""

    def tell_gdb(self, line, shown):
        if CTRL_C in shown:
            last_line = shown.partition(CTRL_C)[0].splitlines()[-1]
            self.gdb.send(line)
            output = self.gdb.expect(f"(?<={re.escape(last_line)}\n)")
            wait_until_idle(self.gdb.process.pid)
            self.gdb.press_ctrl_c()
            output += CTRL_C + self.gdb.answer()
        else:
            output = self.gdb(line)
        return re.sub("warning: Source file is more recent.*\n", "", output)

    def start_terminal(self, line, next_prompt):
        self.terminal = Terminal(self.bash(f"{line}; echo ended $?"), self.directory)
        self.stack.callback(self.terminal.close)
        return CONTROL.sub("", self.terminal.expect(next_prompt))

    def tell_terminal(self, line, next_prompt):
        """The last line of a session has to end the command."""
        self.terminal.send(f"{line}\r")
        self.terminal.expect("\n")
        return CONTROL.sub("", self.terminal.expect(next_prompt or "ended 0"))

    def type(self, typed):
        prompt, line, shown = typed.groups()
        guest = re.compile(r"skerry:\S*\$ ").match(typed.string, typed.end())
        if prompt == "(gdb) ":
            output = self.tell_gdb(line, shown)
        elif prompt != "$ ":
            output = self.tell_terminal(line, guest and guest[0])
        elif guest:
            output = self.start_terminal(line, guest[0])
        elif typed.string.startswith("(gdb) ", typed.end()):
            output = self.start_gdb(line)
        else:
            output = self.run(line)
        return "".join(f"{each.expandtabs()}\n" for each in output.splitlines())

    def finish(self):
        if self.gdb:
            assert self.gdb.finish()[0] == 0
            self.gdb = None


def follow(page, directory, section=None, volatile=None, command=SKERRY):
    """Follow a page, or its `## section`. Returns the lines that were typed.

    What the regular expression `volatile` finds in output is not compared.
    `command` is what `skerry` stands for.
    """
    path, lines = ROOT / page, []
    update = os.environ.get("SKERRY_UPDATE_DOCS") == "1"
    text = part = path.read_text(encoding="utf-8")
    if section:
        heading = re.escape(f"## {section}\n")
        part = re.search(rf"^{heading}.*?(?=^## |\Z)", text, re.S | re.M)[0]

    def steady(output):
        return re.sub(volatile, "", output) if volatile else output

    def check(typed):
        prompt, line, shown = typed.groups()
        output = reader.type(typed)
        lines.append(line)
        agrees = matches(steady(shown), steady(output))
        if update and not (agrees and "..." in shown):
            return f"{prompt}{line}\n{output}"
        assert agrees, f"{page} has\n{typed[0]}but the output is\n{output}"
        return typed[0]

    def read(block):
        name, language, body = block.groups()
        if name:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(body, encoding="utf-8")
        elif language == "console":
            return block[0].replace(body, TYPED.sub(check, body))
        return block[0]

    with contextlib.ExitStack() as stack:
        reader = Reader(directory, command, stack)
        fresh = BLOCK.sub(read, part)
        reader.finish()

    assert lines, f"{page} has no transcript"
    if fresh != part:
        path.write_text(text.replace(part, fresh), encoding="utf-8")
    return lines
