#include "clocks/message_file.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/map.h"
#include "clocks/text_lines.h"

#define FORM "a message is 'sender receiver send_time receive_time'"

bool sxt_is_message_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return false;
    if (!S_ISREG(status.st_mode))
        return true;
    char head[512] = "";
    size_t length = sxt_read_head(path, head, sizeof(head));
    if (!length && access(path, R_OK) != 0)
        return false;
    // UTF-16 is text too, and the reader says what to do about it.
    if (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0)
        return true;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)head[i] < '\t')
            return false;
    return strcmp(sxt_file_name(path), "metadata") != 0;
}

struct message_reader {
    struct sxt_evidence *evidence;
    struct sxt_map routes;
    uint64_t local;
};
SXT_DEFINE_AUTO_MEMBER(message_reader, routes, sxt_map_deinit)

SXT_ALWAYS_INLINE struct sxt_error *add_message(struct message_reader *reader, const uint32_t hosts[2],
                                                const sxt_ns times[2])
{
    if (hosts[0] == hosts[1]) {
        reader->local++;
        return NULL;
    }
    struct sxt_message message = {.sent = times[0], .received = times[1]};
    SXT_TRY(sxt_evidence_route(reader->evidence, &reader->routes, hosts[0], hosts[1], &message.route));
    return sxt_spool_add(&reader->evidence->messages, &message);
}

// Takes up to eight digits at once, and gives how many there were.
SXT_ALWAYS_INLINE unsigned take_digits(const char **at, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t word = sxt_load_le64(*at) ^ ones * '0';
    uint64_t others = ((word + ones * 0x76) | word) & ones * 0x80;
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word = count ? word << (64 - 8 * count) : 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *value = (word * 10000 + (word >> 32)) & UINT32_MAX;
    *at += count;
    return count;
}

// Takes up to `most` digits, which is from 8 to 19.
SXT_ALWAYS_INLINE unsigned take_number(const char **at, unsigned most, uint64_t *value)
{
    unsigned count = take_digits(at, value);
    for (; count < most && **at >= '0' && **at <= '9'; count++)
        *value = *value * 10 + (uint64_t)(*(*at)++ - '0');
    return count;
}

SXT_ALWAYS_INLINE bool take_seconds(const char **at, sxt_ns *ret)
{
    static const uint32_t units[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    uint64_t whole, fraction = 0;
    if (!take_number(at, 10, &whole) || whole >= SXT_NS_MAX / SXT_SECOND)
        return false;
    if (**at == '.') {
        ++*at;
        unsigned count = take_number(at, 9, &fraction);
        fraction *= units[count];
    }
    *ret = (sxt_ns)whole * SXT_SECOND + (sxt_ns)fraction;
    return true;
}

SXT_ALWAYS_INLINE bool take_blanks(const char **at)
{
    const char *start = *at;
    while (**at == ' ' || **at == '\t')
        ++*at;
    return *at > start;
}

// The fast twin of take_line, for what programs write.
static struct sxt_error *take_plain_line(void *context, const char **start)
{
    struct message_reader *reader = context;
    const char *at = *start;
    uint32_t hosts[2];
    sxt_ns times[2];
    for (size_t i = 0; i < 2; i++) {
        uint64_t host;
        if (!take_digits(&at, &host) || host >= reader->evidence->host_count || !take_blanks(&at))
            return NULL;
        hosts[i] = (uint32_t)host;
    }
    if (!take_seconds(&at, &times[0]) || !take_blanks(&at) || !take_seconds(&at, &times[1]) ||
        (*at != '\n' && *at != '\r'))
        return NULL;
    *start = at;
    return add_message(reader, hosts, times);
}

// As a spreadsheet may write it too: 1.0 is 1.
static struct sxt_error *read_whole(const struct sxt_text_line *line, size_t field, const char *what,
                                    int64_t least, int64_t most, uint32_t *ret)
{
    sxt_ns scaled = 0;
    SXT_TRY(sxt_field_time(line, field, 9, what, &scaled));
    if (scaled % SXT_SECOND || scaled / SXT_SECOND < least || scaled / SXT_SECOND > most)
        return sxt_field_fail(line, field, "expected %s, from %" PRId64 " to %" PRId64 ", not %.*s", what,
                              least, most, SXT_STR_ARGS(line->fields[field]));
    *ret = (uint32_t)(scaled / SXT_SECOND);
    return NULL;
}

static struct sxt_error *take_host_count(struct message_reader *reader, const struct sxt_text_line *line)
{
    uint32_t count = 0;
    struct sxt_error *err =
        line->count > 1 ? sxt_field_fail(line, 0, "expected the number of hosts, alone on the first line")
                        : read_whole(line, 0, "the number of hosts", 1, SXT_MOST_FILE_HOSTS, &count);
    return err ? sxt_error_hint(err, "a title or a comment needs # in front")
               : sxt_evidence_init(reader->evidence, count);
}

static struct sxt_error *take_line(void *context, const struct sxt_text_line *line)
{
    struct message_reader *reader = context;
    if (!reader->evidence->host_count)
        return take_host_count(reader, line);
    if (line->count != 4)
        return sxt_field_fail(line, SXT_MIN(line->count, (size_t)4), "too %s fields: " FORM,
                              line->count < 4 ? "few" : "many");
    uint32_t hosts[2] = {0};
    sxt_ns times[2] = {0};
    for (size_t i = 0; i < 2; i++)
        SXT_TRY(read_whole(line, i, "a host's number", 0, reader->evidence->host_count - 1, &hosts[i]));
    for (size_t i = 0; i < 2; i++)
        SXT_TRY(sxt_field_time(line, 2 + i, 9, "a time in seconds", &times[i]));
    return add_message(reader, hosts, times);
}

struct sxt_error *sxt_read_message_file(const char *path, struct sxt_monitor *monitor,
                                        struct sxt_evidence *evidence)
{
    SXT_AUTO(message_reader) struct message_reader reader = {.evidence = evidence};
    struct stat status;
    sxt_progress_start(monitor, "reading messages", stat(path, &status) == 0 ? (uint64_t)status.st_size : 0);
    SXT_TRY(sxt_read_lines(path, &(struct sxt_line_sink){take_line, take_plain_line, &reader}, monitor));
    if (!evidence->host_count)
        return sxt_error_at_line(
            sxt_fail(SXT_E_CORRUPT, "the file is empty: expected the number of hosts, then messages"), path,
            0, 0);
    uint64_t between = evidence->messages.count;
    SXT_TRY(SXT_PUSH(&evidence->tallies, (struct sxt_tally){"messages between hosts", between}));
    return SXT_PUSH(&evidence->tallies, (struct sxt_tally){"messages within a host", reader.local});
}
