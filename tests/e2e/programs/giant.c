/*
 * A program that fits only into the board's large scratchpads
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

static volatile char ballast[600 << 20];

int main(void)
{
    return ballast[sizeof(ballast) - 1];
}
