// format.h: a graph's file. Private to this folder. Fixed-size numbers are little-endian; all others are
// varints.
//
//     file       blocks | index | directory | footer
//     block      Edges that arrive at one object, in order. For each: a byte with its kind and which optional
//                parts follow; its end less the one before; its length in zigzag form, unless it starts where
//                the one before ended; then `from`, `about` and `label`.
//     index      For each block, by object and then time, SXT_ENTRY_BYTES: the end of the edge before it, the
//                end of its last, its offset * 65536 + its size, and its hash; then a hash of those and of
//                the entry's number.
//     directory  Paged arrays (base/pager.h): the labels, a record for each object, and a hash table of the
//                latest object with each identity.
//     label      A struct sxt_resource, and after a connection's name its struct sxt_flow, or after a futex's
//     its address. footer     The offsets of the index and of the directory, a hash of those, and
//     SXT_GRAPH_MAGIC.
#pragma once

#include "base/string_table.h"
#include "base/varint.h"
#include "graph/edge.h"

#define SXT_GRAPH_MAGIC "SXTGRPH\3"

enum {
    SXT_BLOCK_EDGES = 64,
    SXT_MAX_EDGE_BYTES = 1 + 5 * SXT_MAX_VARINT,
    SXT_ENTRY_BYTES = 40,
    SXT_GRAPH_FOOTER_BYTES = 32,

    SXT_KIND_MASK = 0x1f,
    SXT_HAS_ORIGIN = 1 << 5, // A length and `from` follow.
    SXT_HAS_ABOUT = 1 << 6,
    SXT_HAS_LABEL = 1 << 7,
};

_Static_assert((int)SXT_EDGE_KIND_COUNT <= (int)SXT_KIND_MASK + 1, "a kind fits its bits");

struct sxt_block_entry {
    sxt_ns after, last;
    uint64_t place, hash;
};

struct sxt_object_record {
    struct sxt_object object;
    uint64_t first_block;
    uint32_t blocks;
    uint32_t earlier; // One more than the object that had this identity before, or 0.
};

static inline uint32_t sxt_identity_hash(uint32_t host, enum sxt_object_type type, int64_t id)
{
    return sxt_hash_in_order((uint64_t)host << 8 | type, (uint64_t)id);
}

static inline bool sxt_has_identity(const struct sxt_object *object, uint32_t host, enum sxt_object_type type,
                                    int64_t id)
{
    return object->id == id && object->type == type && object->host == host;
}
