# This clock is 7 s ahead, and gains 100 ppm.
date -s '+7 seconds' >/dev/null
busybox adjtimex -q -f $((100 << 16))
. /in/shop/servers.sh
join 2
modprobe sch_netem
tc qdisc add dev eth0 root netem delay 0ms
# The first long packet from nginx is lost. A delayed answer must not be sent twice.
inside app nft 'add table ip lab; add chain ip lab in { type filter hook input priority 0; };
	add rule ip lab in ip saddr 192.0.2.20 tcp dport 8000 ip length > 600 limit rate 1/hour burst 1 packets counter drop'
inside app sysctl -qw net.ipv4.tcp_early_retrans=0
ip -n app route add 192.0.2.20 dev eth0 rto_min 2s
