#include "import/rtems/input.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { PATIENCE_MS = 100, PROBE_SECONDS = 10, PROBES = 6 };

static struct sxt_error *adopt(int *fd, const char *name, struct sxt_rtems_input *ret)
{
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return sxt_fail_errno(name, "open");
    if (S_ISDIR(status.st_mode))
        return sxt_error_at_offset(sxt_fail(SXT_E_IO, "this is a folder, not a file of records"), name,
                                   SXT_NO_OFFSET);
    bool live = !S_ISREG(status.st_mode);
    *ret = (struct sxt_rtems_input){strdup(name), *fd, live, live ? 0 : (uint64_t)status.st_size};
    if (!ret->name)
        return sxt_no_memory();
    *fd = -1;
    return NULL;
}

struct sxt_error *sxt_rtems_input_open(const char *path, struct sxt_rtems_input *ret)
{
    bool standard = strcmp(path, "-") == 0;
    // Opening a FIFO or a serial line would wait for the other side.
    SXT_AUTO(sxt_fd)
    int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return adopt(&fd, standard ? "standard input" : path, ret);
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, PATIENCE_MS) > 0;
}

// A target that is reset or unplugged says no goodbye.
static void watch_for_silent_death(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){PROBES}, sizeof(int));
}

static struct sxt_error *connect_to(const struct addrinfo *address, const char *name,
                                    struct sxt_monitor *monitor, struct sxt_rtems_input *ret)
{
    SXT_AUTO(sxt_fd) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        return sxt_fail_errno(name, "connect");
    while (!is_ready(fd, POLLOUT))
        SXT_TRY(sxt_progress_add(monitor, 0));
    int failure = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof(failure)}) != 0 || failure) {
        errno = failure ? failure : errno;
        return sxt_fail_errno(name, "connect");
    }
    watch_for_silent_death(fd);
    return adopt(&fd, name, ret);
}

struct sxt_error *sxt_rtems_input_connect(const char *host, uint16_t port, struct sxt_monitor *monitor,
                                          struct sxt_rtems_input *ret)
{
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    sxt_text_printf(&name, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
    const char *shown = SXT_TRY_STRING(&name);
    struct addrinfo *addresses, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, strrchr(shown, ':') + 1, &wanted, &addresses);
    if (status)
        return sxt_fail(SXT_E_IO, "cannot find the host %s: %s", host, gai_strerror(status));
    struct sxt_error *err = NULL;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        sxt_error_destroy(err);
        err = connect_to(address, shown, monitor, ret);
        if (!err || err->code != SXT_E_IO)
            break;
    }
    freeaddrinfo(addresses);
    return err;
}

void sxt_rtems_input_deinit(struct sxt_rtems_input *input)
{
    if (input->name)
        close(input->fd);
    free(SXT_TAKE(input->name));
}

struct sxt_error *sxt_rtems_input_read(const struct sxt_rtems_input *input, void *buffer, size_t size,
                                       size_t *got, bool *ended)
{
    *got = 0;
    *ended = false;
    if (input->live && !is_ready(input->fd, POLLIN))
        return NULL;
    ssize_t count = read(input->fd, buffer, size);
    if (count < 0)
        return errno == EINTR || errno == EAGAIN ? NULL : sxt_fail_errno(input->name, "read any further");
    *got = (size_t)count;
    *ended = !count;
    return NULL;
}
