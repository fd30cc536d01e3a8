# SPDX-License-Identifier: GPL-2.0-or-later
"""The host's view of a running machine, which needs no help from the guest.

At the bottom, probe.py talks to the hardware, layouts.py gives the bytes their C
types, and wording.py has the reports' common phrases. Each of these layers uses
only what is above it in the list:

    guest/       reads the structures of the DTUs, the kernel and the servers
    views/       puts them into words, for GDB's `info` commands
    waits/       explains who waits for whom
    target.py    joins a machine to the host's files for it
    backtraces/  unwinds stacks without GDB, as after a crash
    remote/      serves GDB's remote protocol

GDB's own Python imports the first three, so what it needs of them uses the
standard library alone.
"""
