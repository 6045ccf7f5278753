#include "clocks/rtt_file.h"

#include <arpa/inet.h>

#include "clocks/text_lines.h"

enum { LONGEST_NAME = 255, DIRECTION_BYTES = 2 * (LONGEST_NAME + 1) };

// Writes one spelling for all those of an address, and a terminator. Gives the end.
static char *put_end(char *out, struct sxt_str typed)
{
    size_t length = SXT_MIN(typed.length, (size_t)LONGEST_NAME);
    memcpy(out, typed.data, length);
    out[length] = '\0';
    struct in6_addr address;
    if (inet_pton(AF_INET6, out, &address) == 1) {
        bool mapped = IN6_IS_ADDR_V4MAPPED(&address);
        inet_ntop(mapped ? AF_INET : AF_INET6, address.s6_addr + (mapped ? 12 : 0), out, LONGEST_NAME);
    }
    return out + strlen(out) + 1;
}

static struct sxt_str direction(char *bytes, struct sxt_str source, struct sxt_str destination)
{
    return (struct sxt_str){bytes, (size_t)(put_end(put_end(bytes, source), destination) - bytes)};
}

static struct sxt_error *take_line(void *context, const struct sxt_text_line *line)
{
    struct sxt_rtts *rtts = context;
    bool has_unit = line->count == 4 && sxt_str_equal(line->fields[3], sxt_str("ms"));
    if (line->count != 3 && !has_unit)
        return sxt_field_fail(line, SXT_MIN(line->count, (size_t)3),
                              "too %s fields: a line is 'source destination milliseconds'",
                              line->count < 3 ? "few" : "many");
    for (size_t i = 0; i < 2; i++)
        if (!line->fields[i].length || line->fields[i].length > LONGEST_NAME)
            return sxt_field_fail(line, i, "expected an address or a host's name");
    sxt_ns time = 0;
    SXT_TRY(sxt_field_time(line, 2, 6, "a number of milliseconds", &time));
    if (time < 0)
        return sxt_field_fail(line, 2, "a round trip cannot take less than no time");
    char bytes[DIRECTION_BYTES];
    uint32_t number;
    SXT_TRY(sxt_intern(&rtts->directions, direction(bytes, line->fields[0], line->fields[1]), &number));
    if (number == rtts->times.count)
        return SXT_PUSH(&rtts->times, time);
    rtts->times.items[number] = SXT_MIN(rtts->times.items[number], time);
    return NULL;
}

struct sxt_error *sxt_rtts_read(struct sxt_rtts *rtts, const char *path)
{
    return sxt_read_lines(path, &(struct sxt_line_sink){.line = take_line, .context = rtts}, NULL);
}

void sxt_rtts_deinit(struct sxt_rtts *rtts)
{
    sxt_interner_deinit(&rtts->directions);
    free(rtts->times.items);
}

sxt_ns sxt_rtts_find(const struct sxt_rtts *rtts, const char *source, const char *destination)
{
    if (!source || !destination)
        return SXT_NO_RTT;
    char bytes[DIRECTION_BYTES];
    uint32_t number =
        sxt_interner_find(&rtts->directions, direction(bytes, sxt_str(source), sxt_str(destination)));
    return number == SXT_NONE ? SXT_NO_RTT : rtts->times.items[number];
}
