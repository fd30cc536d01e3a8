/*
 * lua SCRIPT: runs a script with Debian's Lua and its standard libraries
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        errx(EXIT_FAILURE, "usage: lua SCRIPT");
    }

    lua_State *state = luaL_newstate();

    if (!state) {
        errx(EXIT_FAILURE, "out of memory");
    }
    luaL_openlibs(state);
    if (luaL_dofile(state, argv[1])) {
        errx(EXIT_FAILURE, "%s", luaL_tolstring(state, -1, NULL));
    }
    lua_close(state);
    return EXIT_SUCCESS;
}
