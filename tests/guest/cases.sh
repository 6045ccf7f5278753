# shellcheck shell=bash
# Runs in the guest. Each case leaves a folder in /out with what `record` said, its status, and its recording.
export PATH=/in/program:$PATH SUDO_UID=65534 SUDO_GID=65534 PASSWORD=secret-of-the-environment
cd /out || exit

begin() { mkdir "/out/$1"; cd "/out/$1" || exit; }
start() { # OPTION...: starts a recorder, and waits until it records
	sextant record -o "${FOLDER:-incident}" "$@" 2>said &
	recorder=$!
	until grep -qs 'recording;' said || ! kill -0 "$recorder"; do sleep 0.2; done
}
end() { # Waits for it, and notes what is left.
	wait "$recorder"; echo $? >status
	for _ in $(seq "${PATIENCE:-10}"); do pgrep -lr R,S,D 'perf|ltt|sext' >left || break; sleep 0.5; done
	find "${FOLDER:-incident}" -printf '%U:%G %m %p\n' >files 2>/dev/null
}
run() { sextant record -o incident "$@" >printed 2>said & recorder=$!; end; }
refuse() { begin "$1"; "${@:2}" 2>said; echo $? >status; }
mark() { "/tmp/$1"; }
settings() { sysctl kernel.{perf_event_{paranoid,mlock_kb},kptr_restrict}; cat /proc/mounts /sys/kernel/tracing/set_event; ip link; ls -A /root; }

for name in before-the-kill too-early in-time; do cp /bin/true /tmp/$name; done
mkdir /tmp/www; echo secret-of-the-answer >/tmp/www/secret-of-the-request
busybox httpd -p 127.0.0.1:80 -h /tmp/www
fetch='busybox wget -qO /dev/null http://127.0.0.1/secret-of-the-request'

with_perf() {
	refuse no-folder sextant record --duration 1s
	refuse no-dashes sextant record -o incident true
	refuse short-ring sextant record -o incident --ring 1ms
	refuse exists sextant record -o /tmp/www
	refuse no-perf env PATH=/in/program sextant record -o incident
	refuse no-permission setpriv --reuid 65534 sextant record -o incident
	refuse container unshare --pid --fork --mount-proc sextant record -o incident
	refuse no-command sextant record -o incident -- absent

	gcc -O0 -fno-omit-frame-pointer -o /tmp/spinner -xc - <<<'#include <time.h>
		void spin_here(void) { for (int i = 0; i < 1000000; i++); }
		int main(int count, char **_) { for (long t = clock(); count > 1 || clock() < t + 300000;) spin_here(); }'
	begin command
	settings >settings.before; date +%s%N >began
	chmod 666 /dev/vdb
	run -- sh -c "id -u; $fetch; /tmp/spinner; dd if=/dev/vdb of=/dev/null count=1 iflag=direct status=none; exit 3" secret-of-the-arguments
	settings >settings.after; date +%s%N >ended

	begin interrupted
	start --payload; $fetch; kill -INT "$recorder"; end

	begin killed
	start; mark before-the-kill; sleep 2.5; kill -KILL "$recorder"; end

	begin perf-killed
	start; mark before-the-kill; sleep 2.5; kill -KILL "$(pgrep -P "$recorder" perf)"; end

	begin full
	mkdir /tmp/small; mount -t tmpfs -o size=20M tmpfs /tmp/small
	FOLDER=/tmp/small/incident start
	dd if=/dev/zero of=/dev/null bs=1 &
	FOLDER=/tmp/small/incident end; kill $!
	df -B1 --output=avail /tmp/small | tail -1 >room; cp -r /tmp/small/incident .
	fallocate -l 8M /tmp/small/more
	refuse already-full sextant record -o /tmp/small/second

	begin ring
	start --ring 2s; mark too-early
	nice /tmp/spinner for-ever &
	sleep 5; ls incident >pieces; $fetch; mark in-time; kill -USR1 "$recorder"; end; kill $!

	begin ring-killed
	start --ring 2s; mark too-early; sleep 4; $fetch; mark in-time; sleep 1; kill -KILL "$recorder"; end
}

with_lttng() {
	PATIENCE=60
	export LTTNG_UST_REGISTER_TIMEOUT=-1 # Under emulation, registering can take more than the usual 3 s.
	gcc -O1 -I/in/common -o /tmp/load /in/common/load.c -DTRACEPOINTS -llttng-ust -ldl
	begin lttng
	run --with lttng --payload -- sh -c "$fetch; echo 1 0 /secret-of-the-request | /tmp/load 127.0.0.1 80 1 0"

	begin lttng-ring
	start --with lttng --ring 2s; mark in-time; kill -USR1 "$recorder"; end

	begin lttng-killed
	lttng-sessiond --daemonize; lttng create theirs
	start --with lttng; mark before-the-kill; kill -KILL "$recorder"; wait "$recorder"
	for _ in $(seq 60); do pgrep -f "sextant's guard" >/dev/null || break; sleep 0.5; done
	lttng list >sessions; cat ~/.lttngrc >current; PATIENCE=1 end
}

if [ "$(cat /in/tracer)" = perf ]; then with_perf; else with_lttng; fi
true
