# load -> nginx -> gunicorn -> PostgreSQL, Redis and a name server. VARIANT: faults, short, demo, before or after.
service client 192.0.2.10; service nginx 192.0.2.20
inside nginx nginx -c "$PWD/nginx.conf"
. ./servers.sh

# The first long packet to PostgreSQL is lost.
inside postgres nft 'add table ip lab; add chain ip lab in { type filter hook input priority 0; };
	add rule ip lab in ip saddr 192.0.2.30 tcp dport 5432 ip length > 600 limit rate 1/hour burst 1 packets counter drop'
inside app sysctl -qw net.ipv4.tcp_early_retrans=0

perform plan.py
inside postgres nft list ruleset >"$LOGS/nftables.log"
