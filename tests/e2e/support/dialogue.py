# SPDX-License-Identifier: GPL-2.0-or-later
"""Talks to a command whose standard streams are pipes."""

import os
import re
import select
import signal
import subprocess
import time

import pytest

from support.commands import TIME_LIMIT, kill_group


class Dialogue:
    def __init__(self, command, directory):
        self._unread = b""
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            cwd=directory,
            start_new_session=True,
        )

    def send(self, line):
        print(f">>> {line}")
        self.process.stdin.write(f"{line}\n".encode())

    def expect(self, pattern):
        """Wait for a regular expression, and return what came before it."""
        deadline, output = time.monotonic() + TIME_LIMIT, self.process.stdout
        while not (found := re.search(pattern.encode(), self._unread)):
            left = max(0, deadline - time.monotonic())
            data = select.select([output], [], [], left)[0] and output.read(65536)
            if not data:
                pytest.fail(f"expected {pattern!r}, got {self._unread!r}")
            self._unread += data
        text = self._unread[: found.start()].decode(errors="backslashreplace")
        self._unread = self._unread[found.end() :]
        print(text, end="")
        assert not re.search("Traceback|Python Exception|internal-error", text)
        return text

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self):
        """End its input. Returns the exit status, and the rest of the output."""
        rest = self.process.communicate(timeout=TIME_LIMIT)[0]
        return self.process.returncode, (self._unread + rest).decode()

    def close(self):
        kill_group(self.process)
        with self.process:
            pass
