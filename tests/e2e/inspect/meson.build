inspect_scene = executable('scene', 'scene.c', dependencies: native)
inspect_accelerated = executable('accelerated', 'accelerated.c', dependencies: native)
