// format.h: the history's file, and the codes for what is in it. Private to this folder.
//
//     file       "SXTHIST" and a version byte | blocks | directory | footer
//
// Fixed-size numbers are little-endian and 64 bits wide; all others are LEB128 varints. All but the directory
// is in blocks: at most SXT_MAX_BLOCK bytes, then their XXH3 hash, seeded with their offset. A reference to a
// block is its offset * 65536 + its size. Nothing is ever rewritten, and the footer comes last, so a file
// that was not finished does not open.
//
//     footer     A block of fixed-size numbers: the directory's offset, the origin, the span's two ends.
//     directory  Paged arrays (base/pager.h), which have checksums of their own: the tree of attributes
//                (attr_tree.c), the strings, and a reference to each page.
//     page       For each of SXT_PAGE_ATTRS attributes, a tag and the root of its tree:
//                  2 * size          a leaf of that size follows in place; 0 if the attribute never changes
//                  2 * height + 1    a reference follows
//     leaf       Height 0. For each change: time, state.
//     node       For each child, all one lower: time of its first change, reference, size of digest, digest.
//
// A block's first time is its distance from the origin in zigzag form, and each other one its distance from
// the one before. An entry lasts until the next, and a block's last until the block's own entry ends.
//
//     state      0 unset, 1 unknown; 2 integer, 3 unsigned, 4 float, each followed by its 64 bits;
//                5 + 2 * zigzag(integer); 6 + 2 * the number of a string
//     digest     Time unset, time unknown, time left out; least and greatest number, as states; then up to
//                SXT_DIGEST_VALUES of the values held longest, each a state and its time.
//
// Among the blocks may lie fragments that the writer set aside (series.c). Nothing refers to them.
#pragma once

#include "base/varint.h"
#include "history/state.h"

#define SXT_HISTORY_MAGIC "SXTHIST\2"

enum {
    SXT_MAGIC_SIZE = 8,
    SXT_CHECKSUM_SIZE = 8,
    SXT_FOOTER_SIZE = 32,
    SXT_MAX_BLOCK = 8192,
    SXT_BLOCK_ROOM = SXT_MAX_BLOCK + SXT_CHECKSUM_SIZE,
    SXT_PAGE_ATTRS = 32,
    SXT_MAX_INLINE_LEAF = 96,
    SXT_LEAF_CHANGES = 256,
    SXT_NODE_CHILDREN = 32,
    SXT_MAX_HEIGHT = 15,
    SXT_DIGEST_VALUES = 8,

    SXT_MAX_DIGEST = (5 + 2 * SXT_DIGEST_VALUES) * SXT_MAX_VARINT,
    SXT_MAX_CHANGE = 2 * SXT_MAX_VARINT,
    SXT_MAX_CHILD = 3 * SXT_MAX_VARINT + SXT_MAX_DIGEST,

    SXT_FIRST_SHORT_STATE = SXT_STATE_STRING, // The codes below it are the kinds themselves.
};

_Static_assert(SXT_STATE_STRING == 5, "the kinds of state are part of the format");
_Static_assert(SXT_MAX_BLOCK >= SXT_LEAF_CHANGES * SXT_MAX_CHANGE, "a leaf fits in a block");
_Static_assert(SXT_MAX_BLOCK >= SXT_NODE_CHILDREN * SXT_MAX_CHILD, "a node fits in a block");

typedef uint64_t sxt_block_ref; // Never 0.

static inline sxt_block_ref sxt_ref_make(uint64_t offset, size_t size)
{
    return offset << 16 | size;
}

static inline uint64_t sxt_ref_offset(sxt_block_ref ref)
{
    return ref >> 16;
}

static inline size_t sxt_ref_size(sxt_block_ref ref)
{
    return ref & 0xffff;
}

// From one time to a later one. It may not fit in an sxt_ns.
static inline uint64_t sxt_distance(sxt_ns from, sxt_ns to)
{
    return (uint64_t)to - (uint64_t)from;
}

// Writes at most SXT_MAX_VARINT bytes, and returns their end.
static inline uint8_t *sxt_put_state(uint8_t *out, struct sxt_state state)
{
    if (state.kind == SXT_STATE_STRING)
        return sxt_put_varint(out, SXT_FIRST_SHORT_STATE + 1 + 2 * state.u);
    if (state.kind == SXT_STATE_INT && sxt_zigzag(state.u) >> 55 == 0)
        return sxt_put_varint(out, SXT_FIRST_SHORT_STATE + 2 * sxt_zigzag(state.u));
    *out++ = (uint8_t)state.kind;
    if (state.kind <= SXT_STATE_UNKNOWN)
        return out;
    sxt_store_le64(out, state.u);
    return out + 8;
}

SXT_ALWAYS_INLINE struct sxt_state sxt_scan_state(struct sxt_scan *scan)
{
    uint64_t code = sxt_scan_varint(scan);
    uint64_t kind = code, bits = 0;
    if (code >= SXT_FIRST_SHORT_STATE) {
        code -= SXT_FIRST_SHORT_STATE;
        kind = code & 1 ? SXT_STATE_STRING : SXT_STATE_INT;
        bits = code & 1 ? code >> 1 : sxt_unzigzag(code >> 1);
    } else if (code > SXT_STATE_UNKNOWN) {
        struct sxt_scan wide = sxt_scan_part(scan, 8);
        bits = scan->bad ? 0 : sxt_load_le64(wide.at);
    }
    return (struct sxt_state){.kind = (enum sxt_state_kind)kind, .u = bits};
}

// Goes through a leaf or a node.
struct sxt_entries {
    struct sxt_scan scan;
    sxt_ns next, end; // Where the next entry starts, and where the last one ends.
    unsigned height;
};

struct sxt_entry {
    struct sxt_interval interval; // Its state is unset in a node.
    sxt_block_ref child;          // These two are empty in a leaf.
    struct sxt_scan digest;
};

static inline struct sxt_entries sxt_entries_of(struct sxt_scan block, unsigned height, sxt_ns origin,
                                                sxt_ns end)
{
    sxt_ns first = end;
    if (sxt_scan_left(&block))
        first = (sxt_ns)((uint64_t)origin + sxt_unzigzag(sxt_scan_varint(&block)));
    return (struct sxt_entries){block, first, end, height};
}

// False after the last, and where the block makes no sense, which sets `scan.bad`.
SXT_ALWAYS_INLINE bool sxt_entries_next(struct sxt_entries *entries, struct sxt_entry *ret)
{
    struct sxt_scan *scan = &entries->scan;
    if (entries->next >= entries->end)
        return false;
    *ret = (struct sxt_entry){.interval = {.start = entries->next, .end = entries->end}};
    if (entries->height) {
        ret->child = sxt_scan_varint(scan);
        ret->digest = sxt_scan_part(scan, sxt_scan_varint(scan));
    } else {
        // Member by member: a copy of the whole goes through memory, and stalls on the narrow `kind`.
        struct sxt_state state = sxt_scan_state(scan);
        ret->interval.state.kind = state.kind;
        ret->interval.state.u = state.u;
    }
    if (sxt_scan_left(scan)) {
        ret->interval.end = (sxt_ns)((uint64_t)entries->next + sxt_scan_varint(scan));
        scan->bad |= ret->interval.end <= entries->next || ret->interval.end >= entries->end;
    }
    entries->next = ret->interval.end;
    return !scan->bad;
}

// Null unless the state is a number.
static inline struct sxt_value sxt_state_number(struct sxt_state state)
{
    switch (state.kind) {
    case SXT_STATE_INT:
        return sxt_int(state.i);
    case SXT_STATE_UINT:
        return sxt_uint(state.u);
    case SXT_STATE_FLOAT:
        return sxt_float(state.f);
    default:
        return sxt_null();
    }
}
