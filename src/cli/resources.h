// resources.h: settings of the whole process that large sets of traces need. The library leaves them alone.
#pragma once

#include <malloc.h>
#include <sys/resource.h>

static inline void resources_prepare(void)
{
#ifdef M_MMAP_THRESHOLD
    // Left alone, glibc raises this, and then clears large sparse tables in full and keeps what is freed.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    // Each host keeps its history and its graph open, and the usual soft limit is 1,024 files.
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
