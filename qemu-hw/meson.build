# Read by QEMU's build, in whose tree this folder is hw/skerry.
subdir('dtu')

specific_ss.add(
    when: 'CONFIG_SKERRY',
    if_true: dtu_sources + support_sources + files(
        'accelerator.c',
        'boot.c',
        'clock.c',
        'contexts.c',
        'core.c',
        'dram-window.c',
        'element.c',
        'host/console.c',
        'host/disk.c',
        'host/keys.c',
        'host/port.c',
        'host/stream.c',
        'machine.c',
        'memory.c',
        'pe-group.c',
        'probe/access.c',
        'probe/control.c',
        'probe/link.c',
        'scheduler/scheduler.c',
        'scheduler/threads.c',
        'scheduler/turns.c',
        'semaphores/device.c',
        'stack-core.c',
        'stepper.c',
        'tracer/counts.c',
        'tracer/tracer.c',
    ),
)
