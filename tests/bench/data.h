/*
 * The data of the transfer benchmarks: 32 MiB, in pieces of 8 KiB
 *
 * Each piece starts with its offset, which a reader checks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#define DATA_SIZE (32UL << 20)
#define PIECE_SIZE 8192UL

/* Both go through all the data once. */
void data_write(int descriptor);
void data_read(int descriptor);

/* Whatever the source holds, up to its end */
void data_copy(int source, int target);

/* Likewise, from the start of a file. Writing empties it first. */
void data_write_file(const char *name);
void data_read_file(const char *name);
void data_copy_file(const char *source_name, const char *target_name);

#endif
