# This runs in the machine, and fails with the first line that fails.
echo Hello | ./hex > output
printf '48656c6c\n6f0a\n' | diff - output
