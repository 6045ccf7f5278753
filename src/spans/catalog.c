#include "spans/catalog.h"

#include "base/pack.h"

enum { MAX_KINDS = 200000 };

struct kind_head {
    uint16_t origin, field_count, label, hex;
};

void sxt_span_catalog_deinit(struct sxt_span_catalog *catalog)
{
    sxt_interner_deinit(&catalog->kinds);
    free(catalog->threads.items);
    sxt_interner_deinit(&catalog->comms);
    sxt_text_deinit(&catalog->packed);
    *catalog = (struct sxt_span_catalog){0};
}

struct sxt_error *sxt_catalog_add_kind(struct sxt_span_catalog *catalog, const struct sxt_span_kind *kind,
                                       const struct sxt_code_place *place, uint32_t *ret)
{
    struct sxt_text *out = &catalog->packed;
    out->length = 0;
    SXT_PUT(
        out, struct kind_head,
        {(uint16_t)kind->origin, (uint16_t)kind->field_count, (uint16_t)kind->label, (uint16_t)kind->hex});
    sxt_pack_string(out, kind->name);
    for (size_t i = 0; i < kind->field_count; i++)
        sxt_pack_string(out, kind->fields[i]);
    if (!kind->name) {
        SXT_PUT(out, uint64_t, place->address);
        SXT_PUT(out, bool, place->binary.movable);
        sxt_pack_string(out, place->binary.path);
        sxt_pack_string(out, place->binary.build_id);
    }
    SXT_TRY(sxt_text_error(out));
    SXT_TRY(sxt_intern(&catalog->kinds, sxt_packed(out), ret));
    return *ret < MAX_KINDS
               ? NULL
               : sxt_too_many("names of spans", MAX_KINDS, "Leave what varies out of the names.");
}

void sxt_catalog_kind(const struct sxt_span_catalog *catalog, uint32_t number, struct sxt_span_kind *kind,
                      struct sxt_code_place *place)
{
    struct sxt_str packed = catalog->kinds.strings.items[number];
    struct kind_head head = SXT_GET(&packed, struct kind_head);
    *kind = (struct sxt_span_kind){sxt_unpack_string(&packed), head.origin, head.field_count, head.label,
                                   .hex = head.hex};
    for (size_t i = 0; i < kind->field_count; i++)
        kind->fields[i] = sxt_unpack_string(&packed);
    if (kind->name)
        return;
    *place = (struct sxt_code_place){.address = SXT_GET(&packed, uint64_t)};
    place->binary.movable = SXT_GET(&packed, bool);
    place->binary.path = sxt_unpack_string(&packed);
    place->binary.build_id = sxt_unpack_string(&packed);
}

struct sxt_error *sxt_catalog_name_thread(struct sxt_span_catalog *catalog, uint32_t thread,
                                          struct sxt_value comm)
{
    uint32_t number;
    if (comm.kind != SXT_STRING || !comm.s.length)
        return NULL;
    comm.s.length = SXT_MIN(comm.s.length, (size_t)SXT_MAX_SPAN_TEXT);
    SXT_TRY(sxt_intern(&catalog->comms, comm.s, &number));
    catalog->threads.items[thread].comm = catalog->comms.strings.items[number].data;
    return NULL;
}

void sxt_catalog_pack(const struct sxt_span_catalog *catalog, struct sxt_text *out)
{
    SXT_PUT(out, uint64_t, catalog->threadless);
    SXT_PUT(out, size_t, catalog->kinds.strings.count);
    SXT_EACH(kind, &catalog->kinds.strings)
        sxt_pack_bytes(out, *kind);
    SXT_EACH(thread, &catalog->threads) {
        SXT_PUT(out, uint32_t, thread->host);
        SXT_PUT(out, int64_t, thread->tid);
        sxt_pack_string(out, thread->comm);
    }
}

struct sxt_error *sxt_catalog_unpack(struct sxt_span_catalog *catalog, struct sxt_str packed)
{
    catalog->threadless = SXT_GET(&packed, uint64_t);
    for (size_t left = SXT_GET(&packed, size_t); left; left--)
        SXT_TRY(sxt_intern(&catalog->kinds, sxt_unpack_bytes(&packed), NULL));
    for (uint32_t i = 0; packed.length; i++) {
        struct sxt_span_thread thread = {.host = SXT_GET(&packed, uint32_t)};
        thread.tid = SXT_GET(&packed, int64_t);
        SXT_TRY(SXT_PUSH(&catalog->threads, thread));
        SXT_TRY(sxt_catalog_name_thread(catalog, i, sxt_string(sxt_unpack_string(&packed))));
    }
    return NULL;
}
