// Recognises event headers by shape: fixed-size integers, perhaps followed by a variant of two structures of
// them that the id selects. That covers LTTng's compact and large headers, packed or aligned, and flat ones.
#include "ctf/plan.h"
#include "ctf/roles.h"

// The decoder reads a header before it checks the bounds, so the whole of one must fit in the slack.
enum { MOST_ALIGNMENT = 64, MOST_BITS = 8 * 24 };
_Static_assert(2 * MOST_ALIGNMENT + 2 * MOST_BITS <= 8 * SXT_READ_SLACK, "a header must fit in the slack");

struct layout {
    uint32_t bits;
    struct sxt_header_field id, clock;
    const struct sxt_field_class *id_field;
    bool has_order, big_endian;
};

static bool locate(struct layout *layout, const struct sxt_field_class *field, struct sxt_header_field *ret)
{
    unsigned bits = (unsigned)field->length, shift = layout->bits % 8;
    if (ret->mask || field->kind != SXT_FIELD_UNSIGNED || field->reversed || shift + bits > 64 ||
        (layout->has_order && layout->big_endian != field->big_endian))
        return false;
    layout->has_order = true;
    layout->big_endian = field->big_endian;
    *ret = (struct sxt_header_field){
        .mask = sxt_low_mask(bits),
        .byte = layout->bits / 8,
        .shift = field->big_endian ? 64 - shift - bits : shift,
    };
    return true;
}

static bool lay_out(struct layout *layout, const struct sxt_field_class *fields, uint32_t count)
{
    SXT_EACH_OF(field, fields, count) {
        if (field->alignment > MOST_ALIGNMENT)
            return false;
        layout->bits = (uint32_t)sxt_align_up(layout->bits, field->alignment);
        if (field->kind == SXT_FIELD_STRUCT) {
            if (!lay_out(layout, field->children, field->child_count))
                return false;
            continue;
        }
        if (!sxt_field_is_number(field) || field->extent != SXT_EXTENT_STATIC || field->length > 64)
            return false;
        if ((field->roles & SXT_ROLE_CLOCK) && !locate(layout, field, &layout->clock))
            return false;
        if (field->roles & SXT_ROLE_EVENT_CLASS_ID) {
            if (!locate(layout, field, &layout->id))
                return false;
            layout->id_field = field;
        }
        layout->bits += (uint32_t)field->length;
        if (layout->bits > MOST_BITS)
            return false;
    }
    return true;
}

static bool plan_option(const struct sxt_field_class *header, const struct layout *start,
                        const struct sxt_field_class *option, struct sxt_header_form *form)
{
    if (option->chosen_by.count != 1)
        return false;
    struct layout layout = {.has_order = true, .big_endian = start->big_endian};
    *form = (struct sxt_header_form){
        .low = option->chosen_by.items->low,
        .high = option->chosen_by.items->high,
        .alignment = 1,
    };
    if (option->alignment > SXT_MAX(header->alignment, 8U)) {
        form->skip = start->bits;
        form->alignment = option->alignment;
    } else {
        layout.bits = start->bits;
    }
    if (!lay_out(&layout, option, 1))
        return false;
    form->bits = layout.bits;
    form->id = layout.id;
    form->clock = layout.clock;
    return form->low <= form->high;
}

static bool plan_forms(const struct sxt_field_class *header, struct sxt_stream_plan *plan)
{
    uint32_t count = header->child_count;
    const struct sxt_field_class *variant =
        count && header->children[count - 1].kind == SXT_FIELD_VARIANT ? &header->children[--count] : NULL;
    struct layout start = {0};
    if (header->alignment > MOST_ALIGNMENT || !lay_out(&start, header->children, count))
        return false;
    plan->alignment = header->alignment;
    plan->big_endian = start.big_endian;
    plan->id = start.id;
    if (!variant) {
        plan->usual.bits = start.bits;
        plan->usual.clock = start.clock;
        return true;
    }
    return start.id_field && start.id_field->slot == variant->source && !start.clock.mask &&
           variant->child_count == 2 && plan_option(header, &start, &variant->children[0], &plan->usual) &&
           plan_option(header, &start, &variant->children[1], &plan->other);
}

static bool is_field(struct sxt_header_field field, unsigned bit, unsigned bits)
{
    return 8 * field.byte + field.shift == bit && field.mask == sxt_low_mask(bits);
}

static enum sxt_header_shape shape_of(const struct sxt_stream_plan *plan)
{
    const struct sxt_header_form *usual = &plan->usual;
    if (!plan->fast || plan->big_endian || plan->alignment > 8 || usual->skip || usual->low || usual->id.mask)
        return SXT_HEADER_ANY;
    if (is_field(plan->id, 0, 5) && is_field(usual->clock, 5, 27) && usual->bits == 32)
        return SXT_HEADER_COMPACT;
    return is_field(plan->id, 0, 16) && is_field(usual->clock, 16, 32) && usual->bits == 48 ? SXT_HEADER_LARGE
                                                                                            : SXT_HEADER_ANY;
}

static void note_stamps(const struct sxt_field_class *field, struct sxt_stream_plan *plan)
{
    if (field->roles & SXT_ROLE_CLOCK) {
        bool fixed = field->extent == SXT_EXTENT_STATIC;
        plan->variable_stamps |= !fixed;
        plan->whole_stamps |= fixed && field->length >= 64;
        plan->stamp_mask &= fixed && field->length < 64 ? sxt_low_mask((unsigned)field->length) : UINT64_MAX;
    }
    for (uint32_t i = 0; i < field->child_count; i++)
        note_stamps(&field->children[i], plan);
}

// Others borrow LTTng's name, but not its header of two widths.
bool sxt_stamps_never_step_back(const struct sxt_stream_class *stream)
{
    return stream->plan->whole_stamps && stream->plan->stamp_mask != UINT64_MAX &&
           sxt_written_by_lttng(stream->trace);
}

void sxt_plan_header(const struct sxt_field_class *header, struct sxt_stream_plan *plan)
{
    plan->stamp_mask = UINT64_MAX;
    if (header)
        note_stamps(header, plan);
    plan->alignment = 1;
    plan->usual = (struct sxt_header_form){.high = UINT64_MAX, .alignment = 1};
    plan->fast = !header || plan_forms(header, plan);
    plan->shape = shape_of(plan);
    plan->usual.largest_step = sxt_largest_usual_step(plan->usual.clock.mask);
    plan->other.largest_step = sxt_largest_usual_step(plan->other.clock.mask);
}
