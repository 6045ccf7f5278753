"""Runs a plan in the guest: a schedule of requests, and jobs that disturb some of them. Writes only logs."""

import ctypes
import glob
import json
import os
import random
import subprocess
import time
import traceback

LOGS, VARIANT = os.environ["LOGS"], os.environ["VARIANT"]
now = time.monotonic_ns


def write(path, text):
    with open(path, "w") as f:
        f.write(str(text))


def read(path):
    with open(path) as f:
        return f.read()


def enter(service, cgroup=None):
    write(f"/sys/fs/cgroup/{cgroup or service}/cgroup.procs", os.getpid())
    with open(f"/run/netns/{service}") as f:
        assert ctypes.CDLL(None).setns(f.fileno(), 0) == 0


def threads(service):
    """Every thread of a service, as the root pid namespace sees it."""
    return [
        {"pid": int(pid), "tid": int(os.path.basename(t)), "comm": read(t + "/comm").strip()}
        for pid in read(f"/sys/fs/cgroup/{service}/cgroup.procs").split()
        for t in glob.glob(f"/proc/{pid}/task/*")
    ]


def spin(seconds, clock=time.monotonic):
    end = clock() + seconds
    while clock() < end:
        sum(range(20000))


def evict(path):
    with open(path) as f:
        os.posix_fadvise(f.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def next_second():
    """A start on a whole second, as CPU quota periods begin on one."""
    return (now() + 1300000000) // 10**9 * 10**9


class Stage:
    """`always` maps a role to the name of the one thread that has it in every request. With `quiet`, ordinary
    requests keep clear of planted ones, which last up to `delay` seconds.
    `burst` is the most ordinary requests that are sent together."""

    def __init__(
        self,
        server,
        ports,
        paths,
        seconds,
        per_second,
        seed,
        always=None,
        connections=8,
        quiet=True,
        burst=1,
        delay=1,
    ):
        self.delay = delay
        self.server, self.ports, self.paths, self.seconds, self.per_second = (
            server,
            ports,
            paths,
            seconds,
            per_second,
        )
        self.always, self.connections, self.quiet, self.burst = always or {}, connections, quiet, burst
        self.urgent_client = False
        self.random, self.special, self.calm, self.jobs = random.Random(seed), [], [], []

    def plant(self, faults, every):
        """Calls each fault with the second at which it is due."""
        for n, fault in enumerate(faults, 1):
            fault(every * n)
            self.seconds = every * (n + 1)

    def request(self, at, path, **truth):
        """A request at a set second. With a cause, step, where and sentence, it is a planted one."""
        self.special.append({"at": at, "path": path, **truth})
        self.calm.append(at)

    def job(self, at, name, service="jobs", cgroup=None):
        """Runs a generator in a process of its own: up to its first yield before the recording,
        up to the second at the set time, and no further. What it then yields is logged."""

        def start(body):
            (t0_r, t0_w), (said_r, said_w) = os.pipe(), os.pipe()
            if os.fork() == 0:
                try:
                    enter(service, cgroup)
                    write("/proc/self/comm", name)
                    steps = body()
                    next(steps)
                    os.write(said_w, b"ready")
                    time.sleep(max(0, at + (int(os.read(t0_r, 64)) - now()) / 1e9))
                    begin = now()
                    facts = next(steps) or {}
                    os.write(
                        said_w,
                        json.dumps(
                            {"name": name, "tid": os.getpid(), "start_ns": begin, "end_ns": now(), **facts}
                        ).encode(),
                    )
                    time.sleep(3600)
                except BaseException:
                    traceback.print_exc()
                os._exit(1)
            os.close(said_w)
            assert os.read(said_r, 5) == b"ready"
            self.jobs.append((t0_w, said_r))

        return start

    def hold_cpu(self, at, name, service, seconds):
        """A real-time job that spins on the last CPU, with the service pinned there meanwhile."""
        last = {os.cpu_count() - 1}
        self.urgent_client = os.cpu_count() == 1

        @self.job(at, name)
        def _():
            os.sched_setaffinity(0, last)
            yield
            tids = [t["tid"] for t in threads(service)]
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))
            for tid in tids:
                os.sched_setaffinity(tid, last)
            spin(seconds)
            for tid in tids:
                os.sched_setaffinity(tid, range(os.cpu_count()))
            yield

    def load(self, schedule, t0, log):
        text = "".join(f"{r['id']} {int(r['at'] * 1000)} {r['path']}\n" for r in schedule)
        with open(log, "w") as f:
            subprocess.run(
                ["/usr/local/bin/load", self.server[0], str(self.server[1]), str(self.connections), str(t0)],
                input=text.encode(),
                stdout=f,
                check=True,
            )

    def ordinary(self, at):
        return {"at": at, "path": self.random.choice(self.paths).format(self.random.randrange(10, 90))}

    def warm_up(self):
        """Its first requests come at once, so that pools start all their threads."""
        return [{"id": -i, **self.ordinary(max(0, i - 30) / 25)} for i in range(1, 150)]

    def schedule(self):
        schedule, at = list(self.special), 0
        while (
            at := at + self.random.uniform(0.1, 1.9) * (1 + self.burst) / 2 / self.per_second
        ) < self.seconds:
            # None just around a planted request, and fewer while it lasts, so that few are caught with it.
            since = [at - t for t in self.calm if self.quiet]
            if not any(-0.4 < s < 0.25 for s in since) and not (
                any(0 < s < self.delay for s in since) and self.random.random() < 0.6
            ):
                schedule += [self.ordinary(at) for _ in range(self.random.randint(1, self.burst))]
        schedule.sort(key=lambda r: r["at"])
        return [{"id": i, **r} for i, r in enumerate(schedule, 1)]

    def services(self):
        return [
            {
                "name": name,
                "address": address,
                "port": self.ports.get(name),
                "cgroup": "/" + name,
                "cgroup_id": os.stat("/sys/fs/cgroup/" + name).st_ino,
                "threads": threads(name),
                "sockets_before": subprocess.check_output(
                    ["nsenter", "--net=/run/netns/" + name, "ss", "-Htuxanpe", "exclude", "time-wait"],
                    text=True,
                ).splitlines(),
            }
            for name, address in map(str.split, read(LOGS + "/addresses").splitlines())
        ]

    def perform(self, schedule, drive, agree_on_start=next_second):
        """Awaits the recorder, starts the jobs and calls drive(t0), which lasts as long as the load."""
        services = self.services()
        os.sync()
        write("/run/ready", "ok")
        read("/run/go")
        t0 = agree_on_start()
        for to_job, _ in self.jobs:
            os.write(to_job, str(t0).encode())
        drive(t0)
        jobs = [json.loads(os.read(from_job, 65536)) for _, from_job in self.jobs]
        write("/run/done", "ok\n")
        read("/run/stopped")
        for service in services:  # Some threads start during the recording.
            known = {t["tid"] for t in service["threads"]}
            service["threads"] += [t for t in threads(service["name"]) if t["tid"] not in known]
        write(
            LOGS + "/plan.json",
            json.dumps(
                {
                    "t0_ns": t0,
                    "services": services,
                    "schedule": schedule,
                    "jobs": jobs,
                    "always": self.always,
                }
            ),
        )

    def run(self):
        enter("client")
        if self.urgent_client:  # It must send its request while a job holds the only CPU.
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(20))
        self.load(self.warm_up(), now(), "/tmp/warm-up")
        schedule = self.schedule()
        self.perform(schedule, lambda t0: self.load(schedule, t0, LOGS + "/load.jsonl"))
