service client 192.0.2.10; service nginx 192.0.2.20
join 1
inside nginx nginx -c /in/shop/nginx.conf
# The timeout for a lost packet is raised to suit the emulator's pace.
inside nginx sysctl -qw net.ipv4.tcp_early_retrans=0
ip -n nginx route add 192.0.2.30 dev eth0 rto_min 700ms
