# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes this directory a package to Python, and starts the command line."""

import gc
import os
import sys

if sys.hexversion < 0x030B0000:
    print("skerry: needs Python 3.11 or later as /usr/bin/python3", file=sys.stderr)
    sys.exit(125)

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

# The launcher makes little garbage, and looking for it slows every import.
gc.disable()

from skerry.cli import main  # noqa: E402

status = main(sys.argv[1:])
if sys.argv[1:2] == ["run"]:
    # It has cleaned up after itself, and Python's own exit takes 4 ms.
    if sys.stdout:  # None if it was closed at the start
        sys.stdout.flush()
    os._exit(status)
gc.freeze()  # or Python would look once more at its exit
sys.exit(status)
