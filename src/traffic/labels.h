// labels.h: what a person would call a request, from its first bytes. It knows HTTP/1, PostgreSQL, MySQL,
// Redis, memcached and DNS by their syntax, on any port. Like requests get the same label, which never holds
// a query string, a key, a host's name or an SQL literal.
#pragma once

#include "base/value.h"

// The start of what a client sent.
struct sxt_request_bytes {
    struct sxt_str captured;
    size_t sent; // How long the packet's payload was, which is more if the capture cut it.
    bool is_datagram;
    uint16_t server_port; // Only decides where the bytes leave a doubt.
};

enum { SXT_LABEL_SIZE = 96 };

// The texts are printable ASCII, and both empty if the bytes are encrypted or unknown.
struct sxt_request_label {
    char label[SXT_LABEL_SIZE]; // `GET /item/*`
    char title[SXT_LABEL_SIZE]; // The same, but with short numbers left in: `GET /item/3`.
    bool multiplexed;           // The connection will carry many requests at once, as HTTP/2 does.
    bool pipelined;             // More requests follow in these bytes. The label is the first one's.
};

// Returns whether there is a label.
bool sxt_label_request(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret);
