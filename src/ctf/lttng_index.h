// lttng_index.h: the files `index/NAME.idx`, in which LTTng lists each stream file's packets.
// They spare a read per packet, but may be stale, so one is used only if it agrees with its stream file.
#pragma once

#include "ctf/packet.h"

struct sxt_lttng_index {
    char *path;
    struct sxt_window window;
    uint64_t count; // 0 when there is no index to use.
    uint32_t entry_size;
    struct sxt_packet_facts model; // The first packet, which tells what packets of this stream carry.
    uint64_t missing_bytes;        // It agrees with the file, and then lists this much more.
};

// Where the index of a stream file would be, from malloc; or NULL.
char *sxt_lttng_index_path(const char *stream);

// `source` is on the whole stream file.
SXT_MUST_USE struct sxt_error *sxt_lttng_index_init(struct sxt_lttng_index *index,
                                                    struct sxt_packet_source *source);
void sxt_lttng_index_deinit(struct sxt_lttng_index *index);
SXT_DEFINE_AUTO_VALUE(sxt_lttng_index)

SXT_MUST_USE struct sxt_error *sxt_lttng_index_entry(struct sxt_lttng_index *index, uint64_t number,
                                                     struct sxt_packet_facts *ret);
