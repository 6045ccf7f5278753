#include "kernel/file_calls.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "kernel/layout.h"

static const struct sxt_file_call calls[] = {
    {{"read", "readv", "pread64", "preadv", "preadv2", "recv", "recvfrom", "recvmsg"},
     SXT_FILE_READ,
     .fd = 1},
    {{"write", "writev", "pwrite64", "pwritev", "pwritev2", "send", "sendto", "sendmsg"},
     SXT_FILE_WRITE,
     .fd = 1},
    {{"sendfile", "sendfile64"}, SXT_FILE_COPY, .fd = 2, .other = 1},
    {{"splice", "copy_file_range"}, SXT_FILE_COPY, .fd = 1, .other = 3},
    {{"open"}, SXT_FILE_OPEN, .flags = 2},
    {{"openat"}, SXT_FILE_OPEN, .fd = 1, .flags = 3},
    {{"openat2"}, SXT_FILE_OPEN, .fd = 1},
    {{"creat"}, .action = SXT_FILE_OPEN},
    {{"socket"}, SXT_FILE_MAKE, "socket", .flags = 2},
    {{"eventfd"}, SXT_FILE_MAKE, .label = "anon_inode:[eventfd]"},
    {{"eventfd2"}, SXT_FILE_MAKE, "anon_inode:[eventfd]", .flags = 2},
    {{"timerfd_create"}, SXT_FILE_MAKE, "anon_inode:[timerfd]", .flags = 2},
    {{"inotify_init"}, SXT_FILE_MAKE, .label = "anon_inode:inotify"},
    {{"inotify_init1"}, SXT_FILE_MAKE, "anon_inode:inotify", .flags = 1},
    {{"pipe"}, SXT_FILE_PAIR, .label = "pipe"},
    {{"pipe2"}, SXT_FILE_PAIR, "pipe", .flags = 2},
    {{"socketpair"}, SXT_FILE_PAIR, "socket", .flags = 2},
    {{"accept"}, SXT_FILE_ACCEPT, "socket", .fd = 1},
    {{"accept4"}, SXT_FILE_ACCEPT, "socket", .fd = 1, .flags = 4},
    {{"connect"}, SXT_FILE_CONNECT, "socket", .fd = 1},
    {{"dup", "dup2"}, SXT_FILE_DUP, .fd = 1},
    {{"dup3"}, SXT_FILE_DUP, .fd = 1, .flags = 3},
    {{"fcntl", "fcntl64"}, SXT_FILE_CONTROL, .fd = 1, .other = 2, .flags = 3},
    {{"close"}, SXT_FILE_CLOSE, .fd = 1},
    // LTTng 2.13 has only the number of close_range, which architectures share.
    {{"close_range", "syscall_436"}, SXT_FILE_CLOSE_RANGE, .fd = 1, .other = 2, .flags = 3},
    {{"ioctl"}, SXT_FILE_IOCTL, .fd = 1, .other = 2},
    {{"clone"}, SXT_FILE_CLONE, .flags = 1},
    {{"unshare"}, SXT_FILE_UNSHARE, .flags = 1},
    {{"execve", "execveat"}, .action = SXT_FILE_EXEC},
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
    {SXT_ARG_FD, "fildes", 1},       {SXT_ARG_OTHER_FD, "fildes", 2}, {SXT_ARG_FD, "socket", 1},
    {SXT_ARG_OTHER_FD, "socket", 2}, {SXT_ARG_FLAGS, "flags", 0},     {SXT_ARG_PATH, "filename", 0},
    {SXT_ARG_PATH, "pathname", 0},   {SXT_ARG_PORT, "dport", 0},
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
