// exchange.h: one request and its reply, apart from the library that speaks HTTP: the guards, then one of the
// page's files or a route. Any number may run at once.
#pragma once

#include "server/active_calls.h"
#include "server/dataset.h"
#include "server/file_watch.h"
#include "server/guard.h"

struct sxt_page_file {
    const char *path; // From "/".
    struct sxt_str bytes;
};

struct sxt_http_site {
    struct sxt_token token;
    struct sxt_invitation invitation;
    const struct sxt_page_file *files;
    struct sxt_dataset *dataset;
    struct sxt_file_watch *watch;
    struct sxt_active_calls *calls;
};

struct sxt_http_exchange {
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
void sxt_http_exchange_answer(struct sxt_http_exchange *exchange, struct sxt_http_site *site);

void sxt_http_exchange_deinit(struct sxt_http_exchange *exchange);
SXT_DEFINE_AUTO_VALUE(sxt_http_exchange)
