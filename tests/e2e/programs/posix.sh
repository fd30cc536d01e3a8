# Lines whose output and statuses POSIX decides. It gets the arguments
# 'one two', '' and three, in a directory made by test_shell.py.

echo == quoting and variables
x='a  b'; y=$x
printf '<%s>' $x "$y" '$x' \$x a\ b "" ${x}c "${x}c" $unset a#b # a comment
echo "it's" '"so"' "\$ \" \`" con\
tinued "over
lines"
IFS=:; list=a::b; printf '<%s>' $list; unset IFS; echo
x=1 y=$x; echo $y; unset y; echo "[$y]"

echo == parameters
printf '<%s>' $0 $# "$@" $* "$*" "$3" "$4"; echo
shift; echo $# "$2"

echo == environment
kept=no; given=1 kept=yes awk 'BEGIN { print ENVIRON["given"], ENVIRON["kept"] }'
echo "[$given] $kept"
export kept later; later='a b'
awk 'BEGIN { print ENVIRON["given"], ENVIRON["kept"], ENVIRON["later"] }'
HOME=/some/where; echo ~ ~/x '~' x~

echo == globs
printf '<%s>' *.txt '*'.txt none* d*/* [a-b].txt .h*; echo
cat 'two words.txt' café.txt

echo == statuses
: && echo yes || echo no
! : && echo yes || echo no
! : || ! :; echo $?
! false | :; echo $?
: | exit 3; echo $?
missing 2>/dev/null; echo $?
./a.txt 2>/dev/null; echo $?
./dir 2>/dev/null; echo $?
missing 2>/dev/null | cat; echo $?
echo a |
    # between stages
    tr a b &&

    echo c

echo == redirections
echo one > out; echo two >> out; cat < out
>out; wc -c < out
> 'a b' echo front; f='a b'; cat < $f
ls missing > out 2>&1; missing 2>> out; wc -l < out
ls missing 2>&1 > out | wc -l
echo swapped 3>&1 1>out >&3; wc -c < out
echo hidden 2>/dev/null >&2; echo hidden 2>/dev/null >/dev/stderr
echo lost 2>/dev/null > missing/out || echo refused
yes | head -n 2

echo == builtins in pipelines
cd dir | cat; x=2 | :; echo d* $x
echo -n a | wc -c

echo == directories
cd link; pwd | sed 's|.*/||'; cd ..; echo l*
cd dir; cd - > /dev/null; echo d*
cd missing 2>/dev/null || echo d*

echo == background
exit 7 & wait $!; echo $?
missing 2>/dev/null & echo $?; wait $!; echo $?
x='a b'; ! :; echo "$? $x $1" && echo second > out & wait; cat out
sleep 100 & kill $!; wait $! 2>/dev/null; echo $?
cat & wait; echo $?

echo == scripts
./plain 'a b' c; echo $?
PATH=dir:$PATH; inner
! :
exit
echo not reached
