# SPDX-License-Identifier: GPL-2.0-or-later
"""--trace and --stats.

recorder.py runs a process beside QEMU, which reads the tracer's records
(records.py). vpes.py learns the names from them, and events.py turns them into
events for text.py or perfetto.py. stats.py adds up the counters.
"""
