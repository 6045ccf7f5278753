#include "base/flow.h"

#include <arpa/inet.h>

struct sxt_flow sxt_flow_reversed(const struct sxt_flow *flow)
{
    struct sxt_flow reversed = {.source_port = flow->destination_port,
                                .destination_port = flow->source_port,
                                .protocol = flow->protocol};
    memcpy(reversed.source, flow->destination, sizeof(reversed.source));
    memcpy(reversed.destination, flow->source, sizeof(reversed.destination));
    return reversed;
}

static bool is_ipv4(const uint8_t address[16])
{
    return memcmp(address, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) == 0;
}

bool sxt_is_loopback(const uint8_t address[16])
{
    return is_ipv4(address) ? address[12] == IN_LOOPBACKNET : memcmp(address, &in6addr_loopback, 16) == 0;
}

void sxt_text_address(struct sxt_text *out, const uint8_t address[16])
{
    char text[INET6_ADDRSTRLEN] = "";
    if (is_ipv4(address))
        sxt_text_printf(out, "%u.%u.%u.%u", address[12], address[13], address[14], address[15]);
    else if (inet_ntop(AF_INET6, address, text, sizeof(text)))
        sxt_text_add(out, text);
}

void sxt_text_endpoint(struct sxt_text *out, const uint8_t address[16], unsigned port)
{
    sxt_text_add(out, is_ipv4(address) ? "" : "[");
    sxt_text_address(out, address);
    sxt_text_add(out, is_ipv4(address) ? "" : "]");
    if (port != SXT_NO_PORT)
        sxt_text_printf(out, ":%u", port);
}

void sxt_text_flow(struct sxt_text *out, const struct sxt_flow *flow)
{
    sxt_text_endpoint(out, flow->source, flow->source_port);
    sxt_text_add(out, " > ");
    sxt_text_endpoint(out, flow->destination, flow->destination_port);
}
