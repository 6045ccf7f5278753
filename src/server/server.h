// server.h: the viewer's HTTP server (docs/http.md). It listens on loopback, with a thread per connection.
//
//     server ─► exchange (guards) ─► active_calls (turns) ─► route ─► dataset (set and index), timeline/
#pragma once

#include "server/exchange.h"

// What it points at is borrowed for the server's lifetime.
struct sxt_server_options {
    uint16_t port;                     // 0 for any free one.
    const struct sxt_page_file *files; // Ended by one with no path.
    struct sxt_dataset_source source;
};

struct sxt_server;

// It answers from now on, and indexes the set meanwhile.
SXT_MUST_USE struct sxt_error *sxt_server_create(const struct sxt_server_options *options,
                                                 struct sxt_server **ret);
// Cancels all work, the set's monitor included, and waits for it to stop.
void sxt_server_destroy(struct sxt_server *server);
SXT_DEFINE_AUTO(sxt_server)

// Appends the page's address, with its token.
void sxt_server_address(const struct sxt_server *server, struct sxt_text *out);
// Appends an address that leads there, and that others may see (guard.h). Call it once.
SXT_MUST_USE struct sxt_error *sxt_server_invite(struct sxt_server *server, struct sxt_text *out);
