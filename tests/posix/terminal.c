/*
 * The terminal's modes. Each line that it prints asks the test to type.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "handlers.h"
#include "probe.h"

static void say(const char *text)
{
    CHECK(write(STDOUT_FILENO, text, strlen(text)) == (ssize_t)strlen(text));
}

static void set_raw(int minimum, int time)
{
    struct termios modes;

    CHECK(tcgetattr(STDIN_FILENO, &modes) == 0);
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = minimum;
    modes.c_cc[VTIME] = time;
    CHECK(tcsetattr(STDIN_FILENO, TCSADRAIN, &modes) == 0);
}

static void expect(size_t size, const char *wanted)
{
    char keys[16] = "";

    CHECK(read(STDIN_FILENO, keys, size) == (ssize_t)strlen(wanted));
    CHECK(strcmp(keys, wanted) == 0);
}

static void a_handler_interrupts_a_read(void)
{
    char key;

    handle(SIGALRM, note, 0);
    ring_every(1000);
    FAILS(read(STDIN_FILENO, &key, 1), EINTR);
    ring_every(0);
}

static void reads_follow_vmin_and_vtime(void)
{
    int unread;

    set_raw(0, 1);
    expect(8, "");
    set_raw(0, 255);
    say("one\n");
    expect(8, "a");

    set_raw(3, 0);
    say("three, slowly\n");
    expect(8, "bcd");
    set_raw(5, 1);
    say("two\n");
    expect(1, "e");
    expect(8, "f");

    set_raw(1, 0);
    say("one\n");
    CHECK(poll(&(struct pollfd){ .events = POLLIN }, 1, -1) == 1);
    CHECK(ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread == 1);
    expect(8, "a");
}

static void the_size_can_be_set_until_the_window_changes(void)
{
    struct winsize size = { .ws_row = 5, .ws_col = 7 };

    CHECK(ioctl(STDIN_FILENO, TIOCSWINSZ, &size) == 0);
    CHECK(ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0);
    CHECK(size.ws_row == 5 && size.ws_col == 7);
    say("resize\n");
    expect(8, "a");
    CHECK(ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0);
    CHECK(size.ws_row == 30 && size.ws_col == 100);
}

void probe_terminal(void)
{
    struct termios original;
    struct termios verbatim;

    CHECK(tcgetattr(STDIN_FILENO, &original) == 0 && ttyname(STDIN_FILENO));
    reads_follow_vmin_and_vtime();
    a_handler_interrupts_a_read();
    the_size_can_be_set_until_the_window_changes();

    verbatim = original;
    verbatim.c_oflag &= ~OPOST;
    CHECK(tcsetattr(STDIN_FILENO, TCSADRAIN, &verbatim) == 0);
    say("bare\n");
    CHECK(tcdrain(STDOUT_FILENO) == 0 && tcflow(STDOUT_FILENO, TCOON) == 0);
    CHECK(tcsetattr(STDIN_FILENO, TCSAFLUSH, &original) == 0);
}
