# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes this directory a package to Python, and starts the command line."""

import os
import sys

if sys.hexversion < 0x030B0000:
    print("skerry: needs Python 3.11 or later as /usr/bin/python3", file=sys.stderr)
    sys.exit(125)

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from skerry.cli import main

sys.exit(main(sys.argv[1:]))
