# This runs in the machine, and fails with the first line that fails.
./client 2 > output
./client >> output
diff - output <<END
ticket 1, 1 in this session
ticket 2, 2 in this session
ticket 3, 1 in this session
END
