# SPDX-License-Identifier: GPL-2.0-or-later
# BusyBox's file and text tools, in the part of the language that Skerry's shell
# and BusyBox's share. The output must be the same on the host and in the guest,
# so it shows no owner, inode number, current time or size of a directory.

mkdir -p tree/sub 'tree/café au lait'
seq 1 3000 > tree/numbers
printf 'pear 3\napple 10\r\nfig 7\napple 1\n' > 'tree/café au lait/fruit'
ln tree/numbers tree/sub/hard
ln -s ../numbers tree/sub/soft
chmod go-r tree/numbers
touch -d '2001-02-03 04:05:06' tree/numbers

ls -l tree/numbers | awk '{ print $1, $2, $5, $6, $7, $8, $9 }'
cp -r tree copy && mv copy/sub copy/moved && find copy ! -type d | sort
grep -rc apple copy/c*
sed -i '5,$d; s/2/two/' copy/numbers && cat copy/numbers
rm -r copy && ls -d copy; echo $?

tar c tree | gzip > tree.tar.gz
mkdir out && gunzip -c tree.tar.gz | tar x -C out
diff -r tree out/tree && stat -c '%N %a %h %s' out/tree/sub/*

dd if=/dev/zero of=blocks bs=1000 count=9
dd if=tree/numbers of=blocks bs=7 skip=3 seek=600 count=20 conv=notrunc,fsync
echo appended >> blocks; sha256sum blocks

yes | head -2
echo twice | tee /dev/stderr | cat /dev/stdin > /dev/stdout
echo done
