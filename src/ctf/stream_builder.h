// stream_builder.h: turns the packets of a stream, in order, into its chunks, counts and losses.
#pragma once

#include "ctf/packet.h"

struct sxt_stream_builder {
    struct sxt_stream *stream;
    struct sxt_packet_facts last; // Valid once the stream has a packet.
    bool after_damage;            // Something since the last packet was unusable.
};

void sxt_stream_builder_init(struct sxt_stream_builder *builder, struct sxt_stream *stream);

// The packet is in the stream's latest file.
SXT_MUST_USE struct sxt_error *sxt_stream_builder_add(struct sxt_stream_builder *builder,
                                                      const struct sxt_packet_facts *packet);
SXT_MUST_USE struct sxt_error *sxt_stream_builder_finish(struct sxt_stream_builder *builder);
