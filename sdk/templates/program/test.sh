# This runs in the machine, and fails with the first line that fails.
./hello 100 > output
echo 'The sum is 5050' | diff - output
