#include "convert/recode.h"

#include "base/bytes.h"
#include "convert/sources.h"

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

static void align(struct sxt_recoder *to, uint32_t alignment)
{
    to->at = to->packet ? sxt_align_up(to->at, alignment) : to->at + alignment - 1;
}

// Writes the copies from `member` on, and gives the member after them.
static const struct sxt_field_class *put_copies(const struct sxt_walk *walk,
                                                const struct sxt_field_class *member, struct sxt_recoder *to)
{
    for (; sxt_field_is_copy(member); member++) {
        align(to, member->alignment);
        if (to->packet)
            sxt_store_le64(to->packet + to->at / 8, walk->slots[member->source]);
        to->at += member->length;
    }
    return member;
}

// `field` is the one that the walk has come to, or NULL. `made` is its new class.
static void recode(struct sxt_walk *walk, const struct sxt_field_class *field,
                   const struct sxt_field_class *made, struct sxt_recoder *to)
{
    if (!field)
        return;
    align(to, made->alignment);
    uint64_t from = sxt_walk_take(walk, field, 0);
    if (field->kind == SXT_FIELD_STRUCT) {
        const struct sxt_field_class *member = made->children;
        for (uint32_t i = 0; i < field->child_count; i++, member++) {
            member = put_copies(walk, member, to);
            recode(walk, &field->children[i], member, to);
        }
    } else if (field->kind == SXT_FIELD_ARRAY) {
        for (uint64_t left = sxt_walk_array(walk, field); left && !walk->fault; left--)
            recode(walk, field->children, made->children, to);
    } else if (sxt_field_is_compound(field)) {
        const struct sxt_field_class *choice = sxt_walk_choice(walk, field);
        recode(walk, choice, choice ? made->children + (choice - field->children) : NULL, to);
    } else {
        sxt_walk_skip(walk, field);
        if (to->packet)
            copy_bits(walk->data, from, walk->at - from, field->big_endian, to);
        to->at += walk->at - from;
    }
}

void sxt_recode_body(const struct sxt_event *event, const struct sxt_event_class *made,
                     struct sxt_recoder *to)
{
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_COMMON_CONTEXT);
    for (enum sxt_scope scope = SXT_COMMON_CONTEXT; scope <= SXT_PAYLOAD; scope++)
        recode(&walk, sxt_scope_root(event->cls, scope), sxt_scope_root(made, scope), to);
}

void sxt_recode_extras(const struct sxt_packet *packet, const struct sxt_field_class *made,
                       struct sxt_recoder *to)
{
    const struct sxt_field_class *context = packet->cls->packet_context;
    if (!context)
        return;
    struct sxt_walk walk;
    sxt_walk_start(&walk, &(struct sxt_event){.packet = packet}, SXT_PACKET_CONTEXT);
    sxt_walk_struct(&walk, context);
    for (uint32_t i = 0; i < context->child_count; i++) {
        if (context->children[i].hidden) {
            sxt_walk_skip(&walk, &context->children[i]);
        } else {
            made = put_copies(&walk, made, to);
            recode(&walk, &context->children[i], made++, to);
        }
    }
}
