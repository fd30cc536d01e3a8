/*
 * What -lskerry stands for: the native library, the POSIX layer and musl
 *
 * SPDX-License-Identifier: MIT
 */

INPUT(skerry-native.o crt1.o)
GROUP(libc.a -lgcc -lgcc_eh)
