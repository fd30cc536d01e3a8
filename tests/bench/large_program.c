/*
 * large-program: has 16 MiB of data in its file, and touches none of it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

static volatile char data[16 << 20] = { 1 };

int main(int argc, char **argv)
{
    return argc > 1 ? data[0] : 0;
}
