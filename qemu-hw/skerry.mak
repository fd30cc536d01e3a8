# The devices of Skerry's QEMU: the board and nothing else.
CONFIG_SKERRY=y
