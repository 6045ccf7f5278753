// servers.h: an event loop on the first CPU takes requests on kept connections, and passes each to a worker
// on one of the other CPUs, on a new connection. One request in 200 sleeps for 20 ms there.
#pragma once

#include "tracer.h"

// The CPUs are idle, before and after.
void serve(struct cpu *cpus, uint64_t cpu_count, uint64_t connections, uint64_t requests);
