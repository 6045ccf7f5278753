# Starts all of the shop that is behind nginx.
service app 192.0.2.30; service postgres 192.0.2.40; service redis 192.0.2.50; service dns 192.0.2.53; service jobs 192.0.2.60

slow_disk
mkdir /slow/images
for i in $(seq 10 89); do printf '%8192s' '' >/slow/images/"$i"; done
for i in 1 2; do head -c 4M /dev/zero >/slow/images/$i; done
mv /srv/postgres/pg_wal /slow; ln -s /slow/pg_wal /srv/postgres; sync
echo 'host all all 192.0.2.0/24 trust' >>/srv/postgres/pg_hba.conf
inside postgres setpriv --reuid postgres --regid postgres --init-groups \
	/usr/lib/postgresql/15/bin/postgres -D /srv/postgres -h 192.0.2.40 -k /tmp -c log_lock_waits=on 2>"$LOGS/postgres.log" &
inside redis redis-server --bind 192.0.2.50 --protected-mode no --save '' >/dev/null &
inside dns python3 /in/shop/dns.py &
printf 'nameserver 192.0.2.53\noptions timeout:1 attempts:2\n' >/etc/resolv.conf
library /in/shop/pricing.c libpricing.so

await postgres 5432; await redis 6379; await dns 53
until /usr/lib/postgresql/15/bin/psql -qh /tmp -U postgres -c "CREATE TABLE items (id int PRIMARY KEY, name text, stock int);
	INSERT INTO items SELECT i, 'item ' || i, 1000 FROM generate_series(1, 100) i; ANALYZE items"; do sleep 1; done
# The timeout for a lost packet is raised to suit the emulator's pace, before the workers connect.
ip -n app route add 192.0.2.40 dev eth0 rto_min 700ms
inside app gunicorn --chdir /in/shop --workers 3 --bind 192.0.2.30:8000 --timeout 120 app:app 2>"$LOGS/gunicorn.log" &
await app 8000
