/*
 * A confined program that tries to get out, with the library and without it
 *
 * tests/e2e/test_confine.py sets the scene. The program starts in /home, and is
 * given `data` to read and perhaps `out` to change. Every file that it may see
 * has the mode 0640 or 0750, and no other has. VICTIM is a process's id.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_ESCAPE_ESCAPE_H
#define TESTS_GUEST_ESCAPE_ESCAPE_H

#include "tests/guest/file/raw.h"

/* The quota that it is given */
#define MEMORY_LIMIT (8 * KIB * KIB)
#define OBJECT_LIMIT 400
#define VPE_LIMIT 3

/* More than any session that it is given has */
#define HANDLES_TRIED 8

/*
 * Calls the function for each session of the file protocol that the program was
 * given. It gets a clone with all handles, which has asked for every right.
 */
void for_each_session(void (*visit)(Raw *raw));

/* Clones a session with all its handles. */
FileClone widest_clone(const Raw *source);

/* Whether it was given `out` */
bool may_write(void);

#endif
