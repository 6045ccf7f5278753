// exchange.h: one request and its reply, apart from the library that speaks HTTP: the guards, then one of the
// page's files or a route. Any number may run at once.
#pragma once

#include "server/guard.h"
#include "server/server.h"
#include "server/traffic.h"
#include "server/watch.h"

struct sxt_site {
    struct sxt_token token;
    struct sxt_invitation invitation;
    const struct sxt_page_file *files;
    struct sxt_subject *subject;
    struct sxt_watch *watch;
    struct sxt_traffic *traffic;
};

struct sxt_exchange {
    // The request, borrowed. A header is NULL if it is absent.
    const char *method, *path, *host, *origin, *token;
    struct sxt_settings query; // Owned.
    bool has_body, has_zero_byte;
    size_t query_bytes;
    int socket;

    unsigned status;
    bool acts;    // Its route takes POST.
    bool invited; // The reply leads to the page's address, with the token.
    const char *content_type;
    struct sxt_text body;
};

// There is always a reply, though its body may have failed for lack of memory.
void sxt_exchange_answer(struct sxt_exchange *exchange, struct sxt_site *site);

void sxt_exchange_deinit(struct sxt_exchange *exchange);
SXT_DEFINE_AUTO_VALUE(sxt_exchange)
