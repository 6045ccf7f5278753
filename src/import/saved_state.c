#include "import/saved_state.h"

#include <errno.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/file.h"

enum { MOST_BYTES = 1 << 30, MOST_FIELDS = 8, MOST_DISKS = 4096, LONGEST_TEXT = 1 << 14 };

void sxt_saved_state_deinit(struct sxt_saved_state *state)
{
    free(state->disks.items);
    free(state->records.items);
    sxt_text_deinit(&state->text);
}

char *sxt_saved_state_beside(const char *path)
{
    char *beside;
    return asprintf(&beside, "%.*s" SXT_STATE_FILE, (int)(sxt_file_name(path) - path), path) < 0 ? NULL
                                                                                                 : beside;
}

void sxt_saved_state_add_field(struct sxt_text *out, const char *text)
{
    sxt_text_char(out, '\t');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '\\' || *c == 0x7f)
            sxt_text_printf(out, "\\x%02x", *c);
        else
            sxt_text_char(out, (char)*c);
    }
}

struct state_line {
    char *fields[MOST_FIELDS];
    size_t count;
    bool bad; // A field that was asked for is missing or malformed.
};

// Two hexadecimal digits, or else 256.
static unsigned byte_at(const char *text)
{
    unsigned high = sxt_digit_value(text[0]), low = high < 16 ? sxt_digit_value(text[1]) : 16;
    return low < 16 ? high << 4 | low : 256;
}

static char *field_at(struct state_line *line, size_t index)
{
    line->bad |= index >= line->count || strlen(line->fields[index]) > LONGEST_TEXT;
    return line->bad ? line->fields[0] : line->fields[index];
}

static struct sxt_str text_at(struct state_line *line, size_t index)
{
    char *text = field_at(line, index), *out = text;
    for (const char *in = text; *in && !line->bad; in++) {
        unsigned byte = *in != '\\' ? (unsigned char)*in : in[1] == 'x' ? byte_at(in + 2) : 0;
        line->bad = !byte || byte > UINT8_MAX;
        in += *in == '\\' && !line->bad ? 3 : 0;
        *out++ = (char)byte;
    }
    *out = '\0';
    return sxt_str(text);
}

static struct sxt_str bytes_at(struct state_line *line, size_t index)
{
    char *text = field_at(line, index);
    size_t count = 0;
    for (; !line->bad && text[2 * count]; count++) {
        unsigned byte = byte_at(text + 2 * count);
        line->bad = byte > UINT8_MAX;
        text[count] = (char)byte;
    }
    return (struct sxt_str){text, count};
}

static uint64_t number_at(struct state_line *line, size_t index, uint64_t most)
{
    char *text = field_at(line, index), *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    line->bad |= sxt_digit_value(*text) > 9 || *end || errno || number > most;
    return line->bad ? 0 : number;
}

static struct sxt_error *take_record(struct sxt_saved_state *state, struct state_line *line)
{
    const char *kind = line->fields[0];
    struct sxt_sideband record = {.head = {.time = SXT_NS_MIN, .cpu = -1, .pid = -1, .tid = -1}};
    struct sxt_sideband_head *head = &record.head;
    if (sxt_is(kind, "thread")) {
        head->kind = SXT_SIDEBAND_NAME;
        head->pid = (int32_t)number_at(line, 1, INT32_MAX);
        head->tid = (int32_t)number_at(line, 2, INT32_MAX);
        record.text = text_at(line, 3);
    } else if (sxt_is(kind, "mapping")) {
        head->kind = SXT_SIDEBAND_MAPPING;
        head->pid = head->tid = (int32_t)number_at(line, 1, INT32_MAX);
        head->address = number_at(line, 2, UINT64_MAX);
        head->length = number_at(line, 3, UINT64_MAX - head->address);
        head->offset = number_at(line, 4, UINT64_MAX);
        record.build_id = bytes_at(line, 5);
        record.text = text_at(line, 6);
    } else if (sxt_is(kind, "cgroup")) {
        head->kind = SXT_SIDEBAND_CGROUP;
        head->id = number_at(line, 1, UINT64_MAX);
        record.text = text_at(line, 2);
    } else {
        return NULL;
    }
    return line->bad ? NULL : SXT_PUSH(&state->records, record);
}

static struct sxt_error *take_line(struct sxt_saved_state *state, struct state_line *line, size_t *snapshots)
{
    const char *kind = line->fields[0];
    if (sxt_is(kind, "host")) {
        const char *name = text_at(line, 1).data;
        state->hostname = line->bad ? NULL : name;
    } else if (sxt_is(kind, "snapshot") && !(*snapshots)++) {
        sxt_ns own = (sxt_ns)number_at(line, 1, INT64_MAX / 2);
        state->wall_offset = (sxt_ns)number_at(line, 2, INT64_MAX / 2) - own;
        state->has_clocks = !line->bad;
    } else if (sxt_is(kind, "disk")) {
        struct sxt_saved_disk disk = {(unsigned)number_at(line, 1, UINT32_MAX),
                                      (unsigned)number_at(line, 2, UINT32_MAX), text_at(line, 3).data};
        const struct sxt_saved_disk *known = state->disks.items;
        if (!line->bad && state->disks.count < MOST_DISKS &&
            !SXT_ANY(i, state->disks.count, known[i].major == disk.major && known[i].minor == disk.minor))
            return SXT_PUSH(&state->disks, disk);
    } else if (*snapshots == 1) {
        return take_record(state, line);
    }
    return NULL;
}

static struct sxt_error *check_version(struct state_line *line)
{
    uint64_t version = number_at(line, 1, UINT32_MAX);
    if (line->bad || !sxt_is(line->fields[0], SXT_STATE_MAGIC))
        return sxt_fail(SXT_E_CORRUPT, "this is not what `sextant record` saves");
    if (version == SXT_STATE_VERSION)
        return NULL;
    return sxt_error_hint(sxt_fail(SXT_E_UNSUPPORTED,
                                   "the saved state has version %u, and this Sextant reads %d",
                                   (unsigned)version, SXT_STATE_VERSION),
                          "use a later Sextant; or move the file away, to do without its names");
}

struct sxt_error *sxt_saved_state_read(struct sxt_saved_state *state, const char *path)
{
    SXT_AUTO(sxt_fd) int fd = -1;
    SXT_TRY(sxt_file_open(path, &fd, &(uint64_t){0}));
    SXT_TRY(sxt_read_file(path, MOST_BYTES, &state->text));
    size_t snapshots = 0, number = 1;
    // A recorder that was killed may leave a line unfinished.
    for (size_t at = 0; at < state->text.length; number++) {
        char *rest = state->text.data + at, *end = memchr(rest, '\n', state->text.length - at);
        if (!end)
            break;
        at += (size_t)(end - rest) + 1;
        end -= end > rest && end[-1] == '\r';
        struct state_line line = {.bad = memchr(rest, '\0', (size_t)(end - rest))};
        for (*end = '\0'; rest && line.count < MOST_FIELDS;)
            line.fields[line.count++] = strsep(&rest, "\t");
        struct sxt_error *err = number == 1 ? check_version(&line) : take_line(state, &line, &snapshots);
        if (!err && line.bad)
            err = sxt_fail(SXT_E_CORRUPT, "a field of the saved state is missing or malformed");
        if (err)
            return sxt_error_at_line(err, path, number, 0);
    }
    return NULL;
}
