# SPDX-License-Identifier: GPL-2.0-or-later
"""The host's view of a running machine, which needs no help from the guest.

probe.py talks to the hardware, layouts.py gives the bytes their C types, and
system.py finds the kernel's objects in them. GDB imports these too, so they use
the standard library alone.
"""
