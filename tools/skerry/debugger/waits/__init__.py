# SPDX-License-Identifier: GPL-2.0-or-later
"""Who waits for whom, for `info waits` and for a run that hangs.

causes.py finds one VPE's waits, with accelerators.py, servers.py and threads.py
for what its DTU does not tell. graph.py finds the cycles among all of them.
"""
