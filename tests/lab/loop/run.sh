# load -> Node.js (event loop and libuv's pool) -> a Go service with a pool of six threads.
# In the variant `outside`, load only sets the pace: Node's client is `peer`, outside the guest, over TLS.
service client 192.0.2.10; service node 192.0.2.20; service stock 192.0.2.30; service jobs 192.0.2.60

go build -o /usr/local/bin/stock stock.go &
compiler=$!
library work.c work.node -I/usr/include/node ../common/render.c
slow_disk
for i in $(seq 10 89); do printf '%8192s' '' >/slow/"$i"; done
head -c 6M /dev/zero >/slow/1; sync
if [ "$VARIANT" = outside ]; then
	modprobe virtio_net
	ip link set eth0 master br0 up
	ip -n node addr add 198.51.100.15/24 dev eth0
	ip -n client addr add 198.51.100.16/24 dev eth0
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -keyout /tmp/key -out /tmp/cert
	export UNCAPTURED='port 7000'
fi
inside node node gateway.js &
wait "$compiler"
cp /usr/local/bin/stock "$OUT"
inside stock stock &
await stock 9000; await node 80
perform plan.py
