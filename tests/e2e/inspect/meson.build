inspect_scene = executable('scene', 'scene.c', dependencies: native)
