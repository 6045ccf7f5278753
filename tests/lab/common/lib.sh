# Functions for a scenario's run.sh, which runs in the guest with TRACER and VARIANT set.
LOGS=$OUT/logs; mkdir -p "$LOGS"; chmod 777 "$LOGS"
export LOGS PYTHONPATH=/in/common:/in/shop PYTHONDONTWRITEBYTECODE=1

EVENTS=$(echo sched:sched_{switch,waking,wakeup_new,process_fork,process_exec,process_exit,migrate_task} \
	irq:{irq_handler,softirq}_{entry,exit} timer:hrtimer_expire_{entry,exit} \
	block:block_rq_{issue,complete} net:{net_dev_queue,netif_receive_skb} sock:inet_sock_set_state \
	tcp:tcp_{probe,retransmit_skb,rcv_space_adjust} skb:kfree_skb signal:signal_generate \
	exceptions:page_fault_user task:task_rename)
LTTNG_EVENTS='sched_switch,sched_waking,sched_wakeup_new,sched_process_*,sched_migrate_task,irq_*,timer_hrtimer_expire_*'
LTTNG_EVENTS+=',block_rq_issue,block_rq_complete,net_dev_queue,net_if_receive_skb,skb_kfree,signal_generate,lttng_statedump_*'

service() { # NAME ADDRESS: a cgroup, and a network namespace on the bridge br0
	if [ ! -d /sys/class/net/br0 ]; then
		sysctl -qw net.ipv6.conf.default.disable_ipv6=1 kernel.sched_rt_runtime_us=-1
		ip link add br0 up type bridge mcast_snooping 0
		echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	fi
	mkdir "/sys/fs/cgroup/$1"; ip netns add "$1"
	ip netns exec "$1" sysctl -qw net.ipv6.conf.default.disable_ipv6=1
	ip link add "v-$1" up master br0 type veth peer name eth0 netns "$1"
	printf 'addr add %s/24 dev eth0\nlink set eth0 up\nlink set lo up\n' "$2" | ip -n "$1" -batch -
	echo "$1 $2" >>"$LOGS/addresses"
}

inside() { # SERVICE COMMAND...
	(echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs"; exec nsenter "--net=/run/netns/$1" "${@:2}")
}

await() { # SERVICE PORT
	for _ in $(seq 300); do [ -z "$(ss -N "$1" -Hltun "sport = $2")" ] || return 0; sleep 0.5; done
	echo "$1 does not listen on $2" >&2; return 1
}

slow_disk() {
	mke2fs -q -t ext4 -b 4096 -N 256 -J size=4 -E nodiscard,lazy_itable_init=0 /dev/vdb 128M
	mkdir /slow; mount -o noatime /dev/vdb /slow
}

library() { # SOURCE NAME [GCC_ARGUMENT...]: builds /usr/local/lib/NAME with symbols and frame pointers, and keeps a copy
	gcc -O0 -g -fno-omit-frame-pointer -shared -fPIC -o "/usr/local/lib/$2" "$1" "${@:3}"
	cp "/usr/local/lib/$2" "$OUT"
}

traced() { # COMMAND...: runs it under $TRACER
	local capture=
	if [ -d /sys/class/net/br0 ] && [ "$TRACER" != none ] && [ "$TRACER" != sextant ]; then
		tcpdump -i br0 -n -Z root -s 200 -B 16384 --time-stamp-precision=nano -w "$OUT/bridge.pcap" \
			${UNCAPTURED:+"not $UNCAPTURED"} 2>"$LOGS/tcpdump.log" &
		capture=$!
		until grep -qs listening "$LOGS/tcpdump.log"; do sleep 0.2; done
	fi
	case $TRACER in
	none) "$@" ;;
	sextant)
		/in/program/sextant record -o "$OUT/incident" -- "$@" 2>&1 | tee "$LOGS/sextant.log"
		return ;;
	perf)
		perf record -a -k CLOCK_MONOTONIC --all-cgroups -m 32M --no-buildid-cache -o "$OUT/perf.data" \
			-e "${EVENTS// /,}" -e raw_syscalls:sys_enter --exclude-perf -e raw_syscalls:sys_exit --exclude-perf \
			-e cpu-clock/period=20000000,call-graph=fp/I -- "$@" 2>&1 | tee "$LOGS/perf.log" ;;
	trace-cmd)
		# shellcheck disable=SC2046,SC2086 # a word for each event
		trace-cmd record -C mono -b 32768 -s 500000 --file-version 7 --compression zstd -o "$OUT/trace.dat" \
			$(printf -- '-e %s ' $EVENTS raw_syscalls) "$@" 2>&1 | tee "$LOGS/trace-cmd.log" ;;
	lttng)
		lttng create lab --output="$OUT/trace"
		lttng enable-channel -k main --subbuf-size=1M --num-subbuf=32
		lttng enable-event -k -c main "$LTTNG_EVENTS" >/dev/null
		lttng enable-event -k -c main --syscall --all
		lttng enable-event -u 'app:*'
		lttng add-context -u -t vpid -t vtid -t procname
		lttng start; "$@"; lttng stop 2>&1 | tee "$LOGS/lttng.log"; lttng destroy ;;
	*) echo "unknown tracer $TRACER" >&2; return 2 ;;
	esac
	[ -z "$capture" ] || { sleep 1.5; kill "$capture"; wait "$capture"; }
	cat /proc/kallsyms >"$OUT/kallsyms"
}

perform() { # PLAN: lets a plan (see stage.py) warm the servers up, then traces its run
	local ust=()
	[ "$TRACER" != lttng ] || ust=(-DTRACEPOINTS -llttng-ust -ldl)
	gcc -O1 -I/in/common -o /usr/local/bin/load /in/common/load.c "${ust[@]}"
	mkfifo /run/ready /run/go /run/done /run/stopped
	# Opened for reading too, a FIFO takes a line whether or not anyone waits for it.
	{ python3 "$1" || { touch /run/failed; echo failed 1<>/run/ready; echo failed 1<>/run/done; }; } &
	local plan=$!
	[ "$(cat /run/ready)" = ok ]
	traced sh -c 'echo >/run/go; read status </run/done'
	[ ! -e /run/failed ]
	echo >/run/stopped; wait "$plan"
}

[ "$TRACER" != lttng ] || lttng-sessiond --daemonize
