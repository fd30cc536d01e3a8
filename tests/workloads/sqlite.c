/*
 * sqlite DATABASE SCRIPT: runs a file of SQL with Debian's SQLite
 *
 * It prints each row as a line, with | between the columns.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

/* How long to wait for another process's lock */
#define PATIENCE_MILLISECONDS 100000

static char *read_script(const char *path)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t capacity = 0;

    if (!file || getdelim(&text, &capacity, '\0', file) < 0) {
        err(EXIT_FAILURE, "%s", path);
    }
    fclose(file);
    return text;
}

static int print_row(void *context, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++) {
        printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        errx(EXIT_FAILURE, "usage: sqlite DATABASE SCRIPT");
    }

    char *script = read_script(argv[2]);
    sqlite3 *database;

    if (sqlite3_open(argv[1], &database) != SQLITE_OK ||
        sqlite3_busy_timeout(database, PATIENCE_MILLISECONDS) != SQLITE_OK ||
        sqlite3_exec(database, script, print_row, NULL, NULL) != SQLITE_OK ||
        sqlite3_close(database) != SQLITE_OK) {
        errx(EXIT_FAILURE, "%s: %s (%d)", argv[1], sqlite3_errmsg(database),
             sqlite3_extended_errcode(database));
    }
    free(script);
    return EXIT_SUCCESS;
}
