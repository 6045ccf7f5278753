#include "kernel/file_calls.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "kernel/layout.h"

static const struct sxt_file_call calls[] = {
    {{"read", "readv", "pread64", "preadv", "preadv2", "recv", "recvfrom", "recvmsg"}, SXT_FILE_READ, NULL},
    {{"write", "writev", "pwrite64", "pwritev", "pwritev2", "send", "sendto", "sendmsg"},
     SXT_FILE_WRITE,
     NULL},
    {{"sendfile", "sendfile64", "splice", "copy_file_range"}, SXT_FILE_COPY, NULL},
    {{"open", "openat", "openat2", "creat"}, SXT_FILE_OPEN, NULL},
    {{"socket"}, SXT_FILE_MAKE, "socket"},
    {{"eventfd", "eventfd2"}, SXT_FILE_MAKE, "anon_inode:[eventfd]"},
    {{"timerfd_create"}, SXT_FILE_MAKE, "anon_inode:[timerfd]"},
    {{"inotify_init", "inotify_init1"}, SXT_FILE_MAKE, "anon_inode:inotify"},
    {{"pipe", "pipe2"}, SXT_FILE_PAIR, "pipe"},
    {{"socketpair"}, SXT_FILE_PAIR, "socket"},
    {{"accept", "accept4"}, SXT_FILE_ACCEPT, "socket"},
    {{"connect"}, SXT_FILE_CONNECT, "socket"},
    {{"dup", "dup2", "dup3"}, SXT_FILE_DUP, NULL},
    {{"fcntl", "fcntl64"}, SXT_FILE_CONTROL, NULL},
    {{"close"}, SXT_FILE_CLOSE, NULL},
    // LTTng 2.13 has only the number of close_range, which architectures share.
    {{"close_range", "syscall_436"}, SXT_FILE_CLOSE_RANGE, NULL},
    {{"ioctl"}, SXT_FILE_IOCTL, NULL},
    {{"clone"}, SXT_FILE_CLONE, NULL},
    {{"unshare"}, SXT_FILE_UNSHARE, NULL},
    {{"execve", "execveat"}, SXT_FILE_EXEC, NULL},
};

const struct sxt_file_call *sxt_file_call_named(const char *name)
{
    static const struct sxt_file_call ignored = {.action = SXT_FILE_IGNORED};
    for (size_t i = 0; i < SXT_COUNT(calls); i++)
        for (size_t j = 0; j < SXT_COUNT(calls[i].names) && calls[i].names[j]; j++)
            if (strcmp(calls[i].names[j], name) == 0)
                return &calls[i];
    return &ignored;
}

// The first that a class has is taken.
static const struct spelling {
    enum sxt_file_argument argument;
    const char *name;
    int element; // From 1; 0 for the field itself.
} spellings[] = {
    {SXT_ARG_FD, "fildes", 1},
    {SXT_ARG_OTHER_FD, "fildes", 2},
    {SXT_ARG_FD, "socket", 1},
    {SXT_ARG_OTHER_FD, "socket", 2},
    {SXT_ARG_FD, "fd", 0},
    {SXT_ARG_FD, "fildes", 0},
    {SXT_ARG_FD, "dfd", 0},
    {SXT_ARG_FD, "oldfd", 0},
    {SXT_ARG_FD, "in_fd", 0},
    {SXT_ARG_FD, "fd_in", 0},
    {SXT_ARG_OTHER_FD, "out_fd", 0},
    {SXT_ARG_OTHER_FD, "fd_out", 0},
    {SXT_ARG_OTHER_FD, "max_fd", 0},
    {SXT_ARG_OTHER_FD, "cmd", 0},
    {SXT_ARG_FLAGS, "flags", 0},
    {SXT_ARG_FLAGS, "type", 0},
    {SXT_ARG_FLAGS, "arg", 0},
    {SXT_ARG_PATH, "filename", 0},
    {SXT_ARG_PATH, "pathname", 0},
    {SXT_ARG_PORT, "dport", 0},
    {SXT_ARG_FLAGS, "clone_flags", 0},
    {SXT_ARG_FLAGS, "unshare_flags", 0},
    {SXT_ARG_FIRST, "args", 1},
    {SXT_ARG_SECOND, "args", 2},
    {SXT_ARG_THIRD, "args", 3},
};

static struct sxt_error *find(struct sxt_arena *arena, const struct sxt_event_class *cls, const char *name,
                              int element, const struct sxt_accessor **ret)
{
    struct sxt_path_step path[] = {{.name = name}, {.index = element ? (uint64_t)element - 1 : 0}};
    return sxt_accessor_create(arena, cls, SXT_PAYLOAD, path, element ? 2 : 1, ret);
}

struct sxt_error *sxt_file_arguments_create(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                            const struct sxt_file_arguments **ret)
{
    struct sxt_file_arguments *arguments = SXT_TRY_NEW(arena, struct sxt_file_arguments);
    for (const struct spelling *at = spellings; at < spellings + SXT_COUNT(spellings); at++)
        if (!arguments->fields[at->argument])
            SXT_TRY(find(arena, cls, at->name, at->element, &arguments->fields[at->argument]));
    for (int i = 0; i < SXT_IPV4_PARTS; i++)
        SXT_TRY(find(arena, cls, "v4addr", i + 1, &arguments->ipv4[i]));
    for (int i = 0; i < SXT_IPV6_PARTS; i++)
        SXT_TRY(find(arena, cls, "v6addr", i + 1, &arguments->ipv6[i]));
    *ret = arguments;
    return NULL;
}

int64_t sxt_file_integer(const struct sxt_file_arguments *arguments, const struct sxt_event *event,
                         enum sxt_file_argument argument)
{
    const struct sxt_accessor *field = arguments->fields[argument];
    uint64_t value;
    return field && sxt_accessor_integer(field, event, &value) ? (int64_t)value : SXT_UNKNOWN_ID;
}

// Writes `count` parts of `width` bytes each, in network order.
static bool read_address(const struct sxt_accessor *const *parts, int count, int width,
                         const struct sxt_event *event, uint8_t *out)
{
    for (int i = 0; i < count; i++) {
        uint64_t part;
        if (!parts[i] || !sxt_accessor_integer(parts[i], event, &part))
            return false;
        for (int byte = width - 1; byte >= 0; byte--)
            *out++ = (uint8_t)(part >> 8 * byte);
    }
    return true;
}

bool sxt_file_peer(const struct sxt_file_arguments *arguments, const struct sxt_event *event,
                   struct sxt_text *out)
{
    uint8_t address[sizeof(struct in6_addr)];
    char text[INET6_ADDRSTRLEN];
    bool four = read_address(arguments->ipv4, SXT_IPV4_PARTS, 1, event, address);
    if (!four && !read_address(arguments->ipv6, SXT_IPV6_PARTS, 2, event, address))
        return false;
    if (!inet_ntop(four ? AF_INET : AF_INET6, address, text, sizeof(text)))
        return false;
    sxt_text_printf(out, four ? "%s" : "[%s]", text);
    int64_t port = sxt_file_integer(arguments, event, SXT_ARG_PORT);
    if (port != SXT_UNKNOWN_ID)
        sxt_text_printf(out, ":%" PRId64, port);
    return true;
}
