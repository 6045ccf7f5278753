# The shop on two guests: load and nginx on `front`, the rest on `back`. Their bridges are joined by one link.
join() { # LAST_BYTE_OF_ADDRESS
	modprobe virtio_net
	sysctl -qw net.ipv6.conf.all.disable_ipv6=1
	ip link set eth0 address "52:54:00:00:00:0$1" master br0 up
	ip addr add "192.0.2.$1/24" dev br0
}

# shellcheck source=/dev/null
. "./$(hostname).sh"
python3 link.py
perform "$(hostname).py"
python3 link.py
