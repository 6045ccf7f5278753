# load -> HAProxy -> Unix socket -> gunicorn's thread pool -> MariaDB, memcached and a peer outside the guest.
# In the variant `spawn`, Python's own server takes gunicorn's place, over TCP.
service client 192.0.2.10; service haproxy 192.0.2.20; service app 192.0.2.30; service mariadb 192.0.2.40
service memcached 192.0.2.50; service jobs 192.0.2.60

inside mariadb mariadbd --no-defaults --user=mysql --datadir=/var/lib/mysql --socket=/tmp/mysql.sock --bind-address=192.0.2.40 \
	--skip-grant-tables --skip-name-resolve --innodb-flush-log-at-trx-commit=2 --innodb-buffer-pool-size=32M 2>"$LOGS/mariadb.log" &
inside memcached memcached -u memcache -l 192.0.2.50 -t 2 &
library ../common/render.c librender.so
modprobe virtio_net
ip link set eth0 netns app name eth1
printf 'addr add 198.51.100.15/24 dev eth1\nlink set eth1 up\n' | ip -n app -batch -
export APP=unix@/run/app.sock
app=(gunicorn --worker-class gthread --threads 4 --keep-alive 120 --timeout 120 --bind unix:/run/app.sock app:app)
[ "$VARIANT" != spawn ] || { APP=192.0.2.30:8000; app=(python3 app.py); }
echo '192.0.2.30 app' >>/etc/hosts
inside haproxy haproxy -db -f haproxy.cfg 2>"$LOGS/haproxy.log" &

await mariadb 3306; await memcached 11211; await haproxy 80
mariadb --no-defaults -S /tmp/mysql.sock -e "CREATE DATABASE shop; USE shop;
	CREATE TABLE items (id int PRIMARY KEY, name text, stock int); INSERT INTO items SELECT seq, seq, 1000 FROM seq_1_to_100"
inside app "${app[@]}" 2>"$LOGS/app.log" &
for _ in $(seq 120); do [ -e /run/app.ready ] || sleep 0.5; done
[ -e /run/app.ready ]
perform plan.py
