# What the assembler and the disassembler know of abi/
stack_definitions = custom_target(
    output: 'definitions.json',
    command: executable('stack-definitions', 'definitions.c', dependencies: host),
    capture: true,
)

# It makes NAME from NAME.stk.
assemble_stack = {
    'output': '@BASENAME@',
    'command': [skerry, 'internal', 'assemble', stack_definitions, '@INPUT@', '@OUTPUT@'],
    'depend_files': files(
        '../../tools/skerry/stack/assembler.py',
        '../../tools/skerry/stack/encoding.py',
    ),
}

stack_supervisor = custom_target(input: 'supervisor.stk', kwargs: assemble_stack)
stack_upper = custom_target(input: 'upper.stk', kwargs: assemble_stack)
root_files += {'lib/stack-supervisor': stack_supervisor, 'stack/upper': stack_upper}
