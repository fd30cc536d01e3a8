# SPDX-License-Identifier: GPL-2.0-or-later
# More tools and options than tools.sh has time for, under the same rules.

mkdir -p tree/sub/deep 'tree/café au lait' && cd tree
seq 1 3000 > numbers
printf 'pear 3\napple 10\r\nfig 7\napple 1\n' > 'café au lait/fruit'
touch empty sub/deep/leaf
ln numbers sub/hard
ln -s ../numbers sub/soft
chmod 750 sub/deep
chmod go-r empty
touch -d '2001-02-03 04:05:06' numbers empty
cd ..

echo == ls, stat, find
ls -l tree/numbers tree/empty | awk '{ print $1, $2, $5, $6, $7, $8, $9 }'
ls -aRF tree
stat -c '%N %F %a %h %s' tree/sub/soft tree/sub/hard tree/empty
find tree -type f -size +1 -o -type l | sort
readlink tree/sub/soft

echo == cp, mv, rm
cp -r tree plain && cp -a tree kept && diff -r tree plain
stat -c '%n %a %h %Y' kept/numbers kept/sub/hard kept/empty
mv plain/sub plain/moved && mv plain/numbers plain/empty && ls plain plain/moved
rmdir plain; echo $?
rm -r plain kept && ls -d plain; echo $?

echo == grep, sed, awk, sort
grep -rc apple tree/c*
grep -E '^(1+|29.9)$' tree/numbers
cp tree/numbers edited && sed -i '5,$d; s/2/two/' edited && cat edited
awk '{ sum[$1] += $2 } END { print sum["apple"], sum["fig"] / 2 }' tree/c*/fruit
sort -k2n tree/c*/fruit
sort -r tree/numbers | head -3
tail -n 2 tree/numbers; tail -c 7 < tree/numbers
cut -c1 tree/numbers | sort | uniq -c | tee counts | wc; cat counts
head -3 tree/numbers | diff -U1 - edited | tail -n +3
cmp edited tree/numbers; echo $?

echo == tar, gzip
tar cf tree.tar tree && tar tf tree.tar | sort
mkdir out && gzip tree.tar && gunzip -c tree.tar.gz | tar x -C out
diff -r tree out/tree && stat -c '%n %a %h %Y' out/tree/numbers out/tree/empty
gzip < tree/numbers | sha256sum
bzip2 -c tree/numbers | bunzip2 | md5sum

echo == dd, truncate
dd if=/dev/zero of=blocks bs=1000 count=9
dd if=tree/numbers of=blocks bs=7 skip=3 seek=600 count=20 conv=notrunc,fsync
dd if=/dev/urandom bs=512 count=3 status=none | wc -c
echo appended >> blocks; sha256sum blocks
truncate -s 4204 blocks && truncate -s 70000 blocks && od -Ad -c blocks

echo == the rest
date -u -d @1000000000 '+%F %T'
sleep 0.001 && sync
cat absent 2> /dev/null; echo $?
cat tree; mkdir tree; echo $?
tty < /dev/null; stty < /dev/null
busybox sh -c 'read -r a; read -r b; echo $((a + b))' < tree/numbers

echo == archives and editors
ar rc numbers.a edited && ar t numbers.a
find tree | sort | cpio -o -H newc > tree.cpio
mkdir unpacked && cd unpacked && cpio -id < ../tree.cpio; find . | sort; cd ..
lzop -c tree/numbers | lzop -dc | crc32
uuencode edited name | uudecode -o - | base64
printf '2d\nw\nq\n' | ed edited; nl edited | tac
unix2dos edited && xxd edited && dos2unix edited && hexdump -C edited
shuf tree/numbers | sort -n | sha512sum
shred -u edited; ls edited
dd if=counts of=sparse bs=1 seek=1000000 count=1; sha1sum sparse
echo done
