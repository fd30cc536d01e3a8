/*
 * Compiles and links only while the SDK has all that released.inc lists
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stddef.h>

#define VALUE(name, value) \
    _Static_assert((unsigned long)(name) == (value), #name " has changed")

#define PLACE(Type, member, offset)                    \
    _Static_assert(offsetof(Type, member) == (offset), \
                   #Type "." #member " has moved")

#define MEMBER(Type, member, offset, size)                \
    PLACE(Type, member, offset);                          \
    _Static_assert(sizeof(((Type *)0)->member) == (size), \
                   #Type "." #member " has another size")

#define FUNCTION(name, Result, ...)                                      \
    _Static_assert(                                                      \
        __builtin_types_compatible_p(typeof(name), Result(__VA_ARGS__)), \
        #name " has another type");                                      \
    __attribute__((used, retain)) static typeof(name) *const keep_##name = name

#include "released.inc"

int main(void)
{
    return 0;
}
