// guard.h: who may ask. A trace can hold secrets, and any page in the user's browser can send requests to a
// loopback port, as can any other user of the machine. Every header here may be NULL.
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "base/error.h"

enum { SXT_TOKEN_LENGTH = 32 };

struct sxt_token {
    char text[SXT_TOKEN_LENGTH + 1];
};

SXT_MUST_USE struct sxt_error *sxt_token_init(struct sxt_token *token);
// The time that it takes says nothing of the token.
bool sxt_token_matches(const struct sxt_token *token, const char *given);

// What a browser is started with in place of the token, since anyone can read a command line. It gets the
// token once, soon after it was issued, and only for this user. A zeroed one has not been issued.
// Thread-safe.
struct sxt_invitation {
    struct sxt_token code;
    _Atomic time_t expiry; // On the monotonic clock; 0 once it is used.
};

SXT_MUST_USE struct sxt_error *sxt_invitation_issue(struct sxt_invitation *invitation);
bool sxt_invitation_redeem(struct sxt_invitation *invitation, const char *code, int socket);

// A loopback name, with any port, since a port forward changes that. A site that points its own name at
// 127.0.0.1 fails this.
bool sxt_host_is_local(const char *host);

// Whether the request comes from the page at `host`, or from no page.
bool sxt_origin_is_own(const char *origin, const char *host);
