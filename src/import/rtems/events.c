#include "import/rtems/events.h"

#include "base/digits.h"

enum { IDLE_NAME_BYTES = 4, HEX_ADDRESS_BYTES = sizeof("0x") + 16 };

struct sxt_error *sxt_rtems_write_code(struct sxt_rtems_converter *c, struct rtems_cpu *cpu, uint64_t time,
                                       struct rtems_item item)
{
    const char *text = c->options.resolve ? c->options.resolve(c->options.resolve_context, item.data) : NULL;
    size_t size = text ? strlen(text) + 1 : HEX_ADDRESS_BYTES;
    SXT_TRY(sxt_ctf_room(&cpu->stream, time, size));
    uint8_t *out = rtems_start_event(c, cpu, rtems_number(item), time);
    if (text) {
        sxt_ctf_commit(&cpu->stream, mempcpy(out, text, size));
        return NULL;
    }
    *out++ = '0';
    *out++ = 'x';
    for (int shift = (63 - __builtin_clzll(item.data | 1)) & ~3; shift >= 0; shift -= 4)
        *out++ = (uint8_t) "0123456789abcdef"[item.data >> shift & 15];
    *out++ = '\0';
    sxt_ctf_commit(&cpu->stream, out);
    return NULL;
}

void sxt_rtems_mark_idle(uint8_t name[RTEMS_NAME_BYTES], uint32_t cpu)
{
    char suffix[1 + SXT_DIGITS_ROOM] = "/";
    sxt_store_le64(sxt_put_below_1e8(suffix + 1, cpu), 0);
    memcpy(name + IDLE_NAME_BYTES, suffix, 8);
}

struct sxt_error *sxt_rtems_name_thread(struct sxt_rtems_converter *c, struct rtems_naming *naming,
                                        struct rtems_item item, bool replace)
{
    if (rtems_kind(c, item) == KIND_THREAD_NAME) {
        // 0x22 and 0x44 are the formats with 64 bits of data.
        unsigned width = c->dump.format % 2 ? 4 : 8;
        for (unsigned i = 0; i < width && naming->room; i++)
            c->threads.items[naming->thread].name[RTEMS_NAME_BYTES - naming->room--] =
                (char)(item.data >> 8 * i);
        return NULL;
    }
    uint64_t key = item.data & RTEMS_THREAD_KEY;
    *naming = (struct rtems_naming){.thread = sxt_map_get(&c->thread_indexes, key)};
    if (naming->thread == SXT_NONE) {
        naming->thread = (uint32_t)c->threads.count;
        SXT_TRY(SXT_REACH(&c->threads, naming->thread));
        SXT_TRY(sxt_map_put(&c->thread_indexes, key, naming->thread));
    } else if (!replace) {
        return NULL;
    }
    c->threads.items[naming->thread] = (struct rtems_thread){0};
    naming->room = RTEMS_NAME_BYTES;
    return NULL;
}

struct sxt_error *sxt_rtems_adjust(struct sxt_rtems_converter *c, struct rtems_cpu *cpu, uint64_t behind)
{
    if (!c->modern)
        return NULL;
    return rtems_write(c, cpu, KIND_DATA, (struct rtems_item){RTEMS_TIME_ADJUSTMENT, behind});
}
