#include "server/guard.h"

#include <string.h>
#include <sys/random.h>

#include "base/digits.h"
#include "base/ns.h"
#include "server/peer.h"

// A browser may first ask which profile to use.
enum { INVITATION_SECONDS = 300 };

struct sxt_error *sxt_token_init(struct sxt_token *token)
{
    uint8_t bytes[SXT_TOKEN_LENGTH / 2];
    if (getentropy(bytes, sizeof(bytes)) != 0)
        return sxt_fail_errno(NULL, "make a random token");
    char *out = token->text;
    for (size_t i = 0; i < sizeof(bytes); i++)
        out = sxt_put_hex_byte(out, bytes[i]);
    *out = '\0';
    return NULL;
}

bool sxt_token_matches(const struct sxt_token *token, const char *given)
{
    if (!given || strlen(given) != SXT_TOKEN_LENGTH)
        return false;
    volatile int difference = 0; // Keeps the compiler from stopping at the first.
    for (size_t i = 0; i < SXT_TOKEN_LENGTH; i++)
        difference |= token->text[i] ^ given[i];
    return difference == 0;
}

struct sxt_error *sxt_invitation_issue(struct sxt_invitation *invitation)
{
    SXT_TRY(sxt_token_init(&invitation->code));
    invitation->expiry = sxt_monotonic_now() / SXT_SECOND + INVITATION_SECONDS;
    return NULL;
}

bool sxt_invitation_redeem(struct sxt_invitation *invitation, const char *code, int socket)
{
    return sxt_monotonic_now() / SXT_SECOND < invitation->expiry &&
           sxt_token_matches(&invitation->code, code) && sxt_peer_is_us(socket) &&
           atomic_exchange(&invitation->expiry, 0);
}

static bool is_port_or_nothing(const char *rest)
{
    return !*rest || (rest[0] == ':' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

bool sxt_host_is_local(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < SXT_COUNT(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) == 0 && is_port_or_nothing(host + length))
            return true;
    }
    return false;
}

bool sxt_origin_is_own(const char *origin, const char *host)
{
    static const char scheme[] = "http://";
    return !origin || (host && strncmp(origin, scheme, strlen(scheme)) == 0 &&
                       strcasecmp(origin + strlen(scheme), host) == 0);
}
