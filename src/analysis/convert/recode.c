#include "analysis/convert/recode.h"

static void copy_bits(const uint8_t *data, uint64_t from, uint64_t count, bool big_endian,
                      struct sxt_recoder *to)
{
    uint64_t done = 0;
    if ((from | to->at) % 8 == 0) {
        memcpy(to->packet + to->at / 8, data + from / 8, count / 8);
        done = count / 8 * 8;
    }
    unsigned flip = big_endian ? 7 : 0;
    for (; done < count; done++) {
        uint64_t source = from + done, target = to->at + done;
        unsigned bit = data[source / 8] >> ((source % 8) ^ flip) & 1;
        to->packet[target / 8] |= (uint8_t)(bit << ((target % 8) ^ flip));
    }
}

void sxt_recode(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_recoder *to)
{
    if (!field)
        return;
    to->at = to->packet ? sxt_align_up(to->at, field->alignment) : to->at + field->alignment - 1;
    uint64_t from = sxt_walk_take(walk, field, 0);
    if (field->kind == SXT_FIELD_STRUCT) {
        for (uint32_t i = 0; i < field->child_count; i++)
            sxt_recode(walk, &field->children[i], to);
    } else if (field->kind == SXT_FIELD_ARRAY) {
        for (uint64_t left = sxt_walk_array(walk, field); left && !walk->fault; left--)
            sxt_recode(walk, field->children, to);
    } else if (sxt_field_is_compound(field)) {
        sxt_recode(walk, sxt_walk_choice(walk, field), to);
    } else {
        sxt_walk_skip(walk, field);
        if (to->packet)
            copy_bits(walk->data, from, walk->at - from, field->big_endian, to);
        to->at += walk->at - from;
    }
}

void sxt_recode_body(const struct sxt_event *event, struct sxt_recoder *to)
{
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_COMMON_CONTEXT);
    for (enum sxt_scope scope = SXT_COMMON_CONTEXT; scope <= SXT_PAYLOAD; scope++)
        sxt_recode(&walk, sxt_scope_root(event->cls, scope), to);
}

void sxt_recode_extras(const struct sxt_packet *packet, struct sxt_recoder *to)
{
    const struct sxt_field_class *context = packet->cls->packet_context;
    if (!context)
        return;
    struct sxt_walk walk;
    sxt_walk_start(&walk, &(struct sxt_event){.packet = packet}, SXT_PACKET_CONTEXT);
    sxt_walk_struct(&walk, context);
    for (uint32_t i = 0; i < context->child_count; i++) {
        if (context->children[i].hidden)
            sxt_walk_skip(&walk, &context->children[i]);
        else
            sxt_recode(&walk, &context->children[i], to);
    }
}
