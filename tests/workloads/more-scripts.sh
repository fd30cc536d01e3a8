# SPDX-License-Identifier: GPL-2.0-or-later
# As scripts.sh, with many processes and much data

seq 30000 > numbers
mkdir parts
awk '{ print > ("parts/" $1 % 40) }' numbers
tar czf parts.tgz parts
rm -r parts
gunzip -t parts.tgz && tar xzf parts.tgz
cat parts/* | sort -n | cmp - numbers && echo unpacked
tar cjf - parts/7 | bzcat | tar xOf - | tail -n 1

ls parts | xargs -P 4 -I {} sh -c 'wc -l < parts/{} > parts/{}.count'
cat parts/*.count | uniq -c
xargs echo < numbers | wc -w
echo 1 | xargs ./absent
echo "xargs $?"

for name in $(seq 30); do
    (echo "$name" >> shared) &
done
wait
sort -n shared | xargs

depth() {
    if [ "$1" -lt 20 ]; then echo "$(depth $(($1 + 1)))."; fi
}
depth 0

timeout 1 sleep 100 2> /dev/null
echo "timeout $?"
sleep 2 | { read -r -t 0.1 line; echo "read $?"; }
env -i NAME=value /bin/busybox env
(trap 'echo leaving' EXIT; exec 3< numbers; sh -c 'head -n 1 <&3')
./numbers
echo "not executable $?"
echo done
