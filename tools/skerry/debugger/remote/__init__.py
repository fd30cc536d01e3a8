# SPDX-License-Identifier: GPL-2.0-or-later
"""The stub that GDB connects to.

packets.py frames its packets and stub.py answers them. threads.py shows VPEs as
threads, and control.py resumes and stops them.
"""
