subdir('tool')
subdir('manifests')

root_files += {
    'etc/group': files('root/etc/group'),
    'etc/passwd': files('root/etc/passwd'),
    'proc/mounts': files('root/proc/mounts'),
}

busybox = files('/bin/busybox')
root_command = [skerry, 'internal', 'root-image', image_tool, '@OUTPUT@', busybox]
foreach path, file : root_files
    root_command += [path, file]
endforeach

root_image = custom_target(
    output: 'root.disk',
    command: root_command,
    depend_files: files('../tools/skerry/building/root_image.py'),
    build_by_default: true,
)

home_image = custom_target(
    output: 'home.disk',
    command: [image_tool, 'build', '@OUTPUT@'],
    build_by_default: true,
)
