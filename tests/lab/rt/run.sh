# A periodic real-time task with two priority inversions.
gcc -O1 -o /usr/local/bin/inversion inversion.c
# shellcheck disable=SC2016 # for the inner shell
traced sh -c 'exec inversion >"$OUT/truth.json"'
