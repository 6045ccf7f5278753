// Preloaded by test_faults.py, to make one allocation or system call fail as it would on a machine in
// trouble. A site is such a call together with the program's innermost frames that led to it.
//
//     FAULT_LIST=FILE   appends a line for each site that is reached: its number, its kind, and its frames
//     FAULT_SITE=NUMBER makes that site fail, the first time that it is reached
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum { DEPTH = 4, MOST_SITES = 1 << 16 };

static void *program, *libc, *self;
static int list = -1;
static _Atomic uint64_t doomed, seen[MOST_SITES];
static _Thread_local bool busy __attribute__((tls_model("initial-exec")));

// Where the program or library that holds an address is loaded.
static void *module_of(uintptr_t address)
{
    struct dl_find_object found;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives integers.
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_map_start : NULL;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the name is the C library's.
int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *owner);

// A thread's destructors run before all else at exit, and so before a coverage build saves its counters.
static void stop(void *unused)
{
    (void)unused;
    busy = true;
}

__attribute__((constructor)) static void start(void)
{
    __cxa_thread_atexit_impl(stop, NULL, &self);
    program = module_of(getauxval(AT_ENTRY));
    libc = module_of((uintptr_t)gnu_get_libc_version());
    self = module_of((uintptr_t)start);
    const char *path = getenv("FAULT_LIST"), *site = getenv("FAULT_SITE");
    list = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    doomed = site ? strtoull(site, NULL, 16) : 0;
}

struct stack {
    uintptr_t frames[DEPTH];
    int count;
};

// What another library does with a failure is not ours to test, so its calls get no frames.
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack *stack = argument;
    uintptr_t call = _Unwind_GetIP(context) - 1;
    void *module = module_of(call);
    if (module == program)
        stack->frames[stack->count++] = call - (uintptr_t)program;
    bool ours = module == program || module == libc || module == self;
    return ours && stack->count < DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void note(uint64_t site, const char *kind, const struct stack *stack)
{
    if (atomic_exchange(&seen[site % MOST_SITES], site) == site)
        return;
    char line[256];
    int length = snprintf(line, sizeof(line), "%" PRIx64 " %s", site, kind);
    for (int i = 0; i < stack->count; i++)
        length += snprintf(line + length, sizeof(line) - (size_t)length, " %#" PRIxPTR, stack->frames[i]);
    line[length++] = '\n';
    syscall(SYS_write, list, line, length);
}

static bool fails(const char *kind, int error)
{
    if (busy || (list < 0 && !doomed))
        return false;
    busy = true;
    struct stack stack = {0};
    _Unwind_Backtrace(add_frame, &stack);
    uint64_t site = (uint64_t)*kind;
    for (int i = 0; i < stack.count; i++) {
        site = (site ^ stack.frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
        site ^= site >> 32;
    }
    if (stack.count && list >= 0)
        note(site, kind, &stack);
    busy = false;
    if (!stack.count || !atomic_compare_exchange_strong(&doomed, &site, 0))
        return false;
    errno = error;
    return true;
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-*): these
// names are the C library's.
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size), *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
    return fails("memory", ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails("memory", ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails("memory", ENOMEM) ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails("memory", ENOMEM) ? NULL : __libc_memalign(alignment, size);
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("open", EMFILE) ? -1 : NEXT(open64)(path, flags, mode);
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
    return fails("read", EIO) ? -1 : NEXT(pread64)(fd, bytes, size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return fd != STDERR_FILENO && fails("write", ENOSPC) ? -1 : NEXT(write)(fd, bytes, size);
}

int mkdir(const char *path, mode_t mode)
{
    return fails("write", ENOSPC) ? -1 : NEXT(mkdir)(path, mode);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    return fails("thread", EAGAIN) ? EAGAIN : NEXT(pthread_create)(thread, attributes, run, argument);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-*)
