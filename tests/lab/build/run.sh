# `make -j2`, whose wall time has known parts. The recorder runs make itself.
library ../common/render.c librender.so
ldconfig
gcc -O1 -o /usr/local/bin/timed timed.c
gcc -O0 -o /usr/local/bin/generate generate.c -lrender
slow_disk
head -c 4M /dev/zero >/slow/assets; sync
dd if=/slow/assets iflag=nocache count=0 status=none
# So that only the assets come from a disk.
make --version >/dev/null; gzip </dev/null >/dev/null; sleep 0; cat /dev/null
traced make -s -j2 -f steps.mk
