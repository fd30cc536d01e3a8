# SPDX-License-Identifier: GPL-2.0-or-later
# What scripts ask of BusyBox's sh. The output is the same on any system.

mkdir -p 'a tree/é'
seq 300 | sed 's/$/ lines of text/' > 'a tree/é/long'
echo short > 'a tree/short'

# tar starts gzip, and xargs and find start what they are told.
tar czf packed.tgz 'a tree'
mkdir copy && tar xzf packed.tgz -C copy
find copy -type f -print0 | sort -z | xargs -0 -n 1 sha256sum
find copy -name short -exec wc -c {} \;

# A script with #!, a here-document and nested substitutions
cat > greet <<'END'
#!/bin/sh
echo "$(basename "$0") got $# words: $(echo "$1" | tr a-z A-Z)"
exit 3
END
chmod +x greet
./greet 'two words' more
echo "status $?"

# Children share the offset of a file.
{ read -r first; (read -r second; echo "$second"); head -n 1; } < 'a tree/é/long'

# Signals
yes | head -n 1
trap 'echo trapped' USR1
kill -USR1 $$
sleep 100 &
kill $!
wait $! 2> /dev/null
echo "killed $?"
echo done
