/*
 * Where the POSIX layer's account of memory meets the native library
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "skerry/vpe.h"
#include "tests/guest/harness.h"

#define PAGE 4096UL
#define PAIRS 200UL

static char *map(size_t size, int type)
{
    char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, type | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

/* The layer checks the pointer of a call that needs no server. */
static bool is_writable(char *page)
{
    return getentropy(page + 8, 8) == 0;
}

static char *shared;

static int change_mappings(void *argument)
{
    char *pages = argument;
    char *fresh = map(2 * PAGE, MAP_PRIVATE);

    CHECK(fresh >= pages + 2 * PAIRS * PAGE || fresh + 2 * PAGE <= pages);
    CHECK(pages[0] == 'p' && is_writable(pages) && !is_writable(pages + PAGE));
    pages[0] = shared[0] = 'c';
    CHECK(munmap(pages, 2 * PAIRS * PAGE) == 0 && !is_writable(pages));
    return 0;
}

/* The parent keeps the page tables that it has come to need. */
TEST_KEEPING(a_clone_has_its_own_copy_of_many_mappings)
{
    char *pages = map(2 * PAIRS * PAGE, MAP_PRIVATE);
    Vpe vpe;

    shared = map(PAGE, MAP_SHARED);
    pages[0] = 'p';
    for (size_t i = 0; i < PAIRS; i++) {
        CHECK(mprotect(pages + (2 * i + 1) * PAGE, PAGE, PROT_READ) == 0);
    }
    CHECK_OK(vpe_create(&vpe, "clone", SEL_QUOTA, NULL));
    CHECK_OK(vpe_run(&vpe, change_mappings, pages));
    CHECK_OK(vpe_wait(&vpe));
    CHECK_EQUAL(vpe_exit_status(&vpe.info.exit), 0);
    vpe_destroy(&vpe);

    CHECK(pages[0] == 'p' && shared[0] == 'c' && is_writable(pages));
    CHECK(munmap(pages, 2 * PAIRS * PAGE) == 0 && munmap(shared, PAGE) == 0);
}

TEST_KEEPING(a_message_is_a_good_buffer_while_its_gate_lasts)
{
    ReceiveGate receiver;
    SendGate sender;
    Message message;
    int ends[2];
    char text[5];

    CHECK(pipe(ends) == 0);
    CHECK_OK(receive_gate_create(&receiver, 1, 64));
    CHECK_OK(receive_gate_activate(&receiver));
    CHECK_OK(send_gate_create(&sender, &receiver, 0, 1));
    CHECK_OK(send_gate_send(&sender, "text", 5));
    CHECK_OK(receive_gate_fetch(&receiver, &message));
    CHECK(write(ends[1], message.data, 5) == 5 && read(ends[0], text, 5) == 5);
    CHECK_STRING(text, "text");

    send_gate_destroy(&sender);
    receive_gate_destroy(&receiver);
    CHECK(write(ends[1], message.data, 5) == -1 && errno == EFAULT);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}
