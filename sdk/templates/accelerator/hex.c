/* A stream logic that writes its input in hex, `width` bytes to a line */

#include <skerry/logic.h>
#include <stdlib.h>
#include <string.h>

/* It starts as zeros, and the machine saves it. So it holds no pointers. */
typedef struct Hex {
    long width, column;
} Hex;

static const char *option(void *state, const char *name, const char *value)
{
    Hex *hex = state;
    char *end;

    if (strcmp(name, "width") != 0) {
        return "the only option is width";
    }
    hex->width = strtol(value, &end, 10);
    return hex->width > 0 && !*end ? NULL : "must be a positive number";
}

static const char *process(void *state, SkerryBlock *block)
{
    const uint8_t *input = block->input;
    char *output = block->output;
    Hex *hex = state;

    for (size_t i = 0; i < block->input_size; i++) {
        output[block->output_size++] = "0123456789abcdef"[input[i] >> 4];
        output[block->output_size++] = "0123456789abcdef"[input[i] & 15];
        if (++hex->column == hex->width) {
            output[block->output_size++] = '\n';
            hex->column = 0;
        }
    }
    return NULL;
}

static const char *finish(void *state, SkerryBlock *block)
{
    if (((Hex *)state)->column > 0) {
        ((char *)block->output)[block->output_size++] = '\n';
    }
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(Hex),
    .option = option,
    .stream = { .unit = 1,
                .max_input = 1024,
                .max_output = 3 * 1024,
                .process = process,
                .finish = finish },
};
