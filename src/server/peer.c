#include "server/peer.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { UID_COLUMN = 7, NOT_LISTED = -1 };

// Finds a connection in one of the kernel's tables, where `prefix` comes before an IPv4 address.
static long owner_in(const char *table, const char *prefix, const struct sockaddr_in *from,
                     const struct sockaddr_in *to)
{
    char wanted[128], line[512];
    (void)snprintf(wanted, sizeof(wanted), ": %s%08X:%04X %s%08X:%04X ", prefix, from->sin_addr.s_addr,
                   ntohs(from->sin_port), prefix, to->sin_addr.s_addr, ntohs(to->sin_port));
    long owner = NOT_LISTED;
    FILE *file = fopen(table, "re");
    while (file && owner == NOT_LISTED && fgets(line, sizeof(line), file)) {
        const char *at = strstr(line, wanted);
        // A socket that has been closed is listed as root's, so only an established one counts.
        if (!at || strncmp(at + strlen(wanted), "01 ", 3) != 0)
            continue;
        at = line;
        for (int column = 0; column < UID_COLUMN; column++) {
            at += strspn(at, " ");
            at += strcspn(at, " ");
        }
        owner = strtol(at, NULL, 10);
    }
    if (file)
        (void)fclose(file);
    return owner;
}

bool sxt_peer_is_us(int socket)
{
    struct sockaddr_in ours = {0}, theirs = {0};
    if (getsockname(socket, (struct sockaddr *)&ours, &(socklen_t){sizeof(ours)}) != 0 ||
        getpeername(socket, (struct sockaddr *)&theirs, &(socklen_t){sizeof(theirs)}) != 0)
        return false;
    char mapped[32];
    (void)snprintf(mapped, sizeof(mapped), "%016X%08X", 0U, htonl(0xffff));
    long owner = owner_in("/proc/net/tcp", "", &theirs, &ours);
    owner = owner != NOT_LISTED ? owner : owner_in("/proc/net/tcp6", mapped, &theirs, &ours);
    struct utsname system;
    if (owner == NOT_LISTED)
        return uname(&system) == 0 && strcasestr(system.release, "microsoft");
    return owner == 0 || owner == (long)getuid();
}
