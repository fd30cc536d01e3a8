# SPDX-License-Identifier: GPL-2.0-or-later
"""Starts the command line: as a script, as `python -m skerry`, or from pip's script."""

import gc
import os
import sys


def main() -> None:
    if __package__:
        sys.dont_write_bytecode = True  # into an installation
    else:
        sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

    # The launcher makes little garbage, and looking for it slows every import.
    gc.disable()

    from skerry import cli

    status = cli.main(sys.argv[1:])
    if sys.argv[1:2] == ["run"]:
        # It has cleaned up after itself, and Python's own exit takes 4 ms.
        if sys.stdout:  # None if it was closed at the start
            sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # or Python would look once more at its exit
    sys.exit(status)


if sys.hexversion < 0x030B0000:
    print(f"skerry: needs Python 3.11 or later as {sys.executable}", file=sys.stderr)
    sys.exit(125)

if __name__ == "__main__":
    main()
