# Read by QEMU's build, and by ours for the unit tests.
support_sources = []
