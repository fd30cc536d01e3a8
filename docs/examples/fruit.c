/*
 * A crash, for docs/debugging.md: one of the names is missing
 *
 * SPDX-License-Identifier: MIT
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 4

static const char *names[COUNT] = { "pear", "apple", "quince" };

static int compare(const void *left, const void *right)
{
    return strcmp(*(const char **)left, *(const char **)right);
}

int main(void)
{
    qsort(names, COUNT, sizeof(names[0]), compare);
    puts(names[0]);
    return 0;
}
