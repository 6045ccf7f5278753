# shellcheck shell=bash source=/dev/null
# Runs in the guest: the lab's shop with no faults, by turns without and with `record`.
set -e
export TRACER=none VARIANT=before
. common/lib.sh
cd shop
service client 192.0.2.10; service nginx 192.0.2.20
inside nginx nginx -c "$PWD/nginx.conf"
. ./servers.sh
gcc -O1 -o /usr/local/bin/load /in/common/load.c

# Each connection sends its next request as soon as it has an answer. None of these waits for the disk.
for i in $(seq 100); do printf '%s 0 /%s/%s\n' $((3 * i)) item $((10 + i % 80)) $((3 * i + 1)) list 20 $((3 * i + 2)) search 30; done >/tmp/schedule
cat >/tmp/drive <<'END'
for connections in 1 4; do
	nsenter --net=/run/netns/client load 192.0.2.20 80 $connections 0 </tmp/schedule >"$1-$connections.jsonl"
done
END
sh /tmp/drive /tmp/warm-up
for round in 1 2; do
	sh /tmp/drive "$OUT/plain-$round"
	/in/program/sextant record -o "$OUT/incident-$round" -- sh /tmp/drive "$OUT/recorded-$round"
done
