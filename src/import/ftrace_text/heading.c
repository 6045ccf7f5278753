#include "import/ftrace_text/heading.h"

#include "import/tracepoints/take.h"

// A heading starts within so many bytes, which allows for the name of an instance.
enum { FARTHEST_CPU = 160 };
enum { LATENCY_NAME_BYTES = 8 };

bool sxt_take_decimal(struct sxt_str *text, unsigned digits, uint64_t *ret)
{
    struct sxt_str rest = *text;
    uint64_t value;
    if (!sxt_take_digits(&rest, 10, &value))
        return false;
    sxt_u128 scaled = value;
    bool fraction = sxt_take_literal(&rest, ".");
    for (unsigned i = 0; i < digits; i++) {
        fraction = fraction && rest.length && sxt_is_digit(*rest.data);
        scaled = 10 * scaled + (fraction ? (unsigned)(*sxt_take_bytes(&rest, 1).data - '0') : 0);
    }
    while (fraction && rest.length && sxt_is_digit(*rest.data))
        sxt_take_bytes(&rest, 1);
    if (scaled >> 62)
        return false;
    *ret = (uint64_t)scaled;
    *text = rest;
    return true;
}

bool sxt_parse_task(struct sxt_str text, size_t width, struct sxt_ftrace_context *ret)
{
    text = sxt_str_trim(text);
    const char *dash = text.length ? memrchr(text.data, '-', text.length) : NULL;
    if (!dash)
        return false;
    struct sxt_str name = sxt_str_between(text.data, dash),
                   number = sxt_str_between(dash + 1, sxt_str_end(text));
    uint64_t tid;
    if (!sxt_take_digits(&number, 10, &tid) || number.length || tid > INT32_MAX)
        return false;
    // Whatever lies before the padded name is an instance.
    if (name.length > width) {
        struct sxt_str before = sxt_str_trim((struct sxt_str){name.data, name.length - width});
        if (before.length && sxt_str_end(before)[-1] == ':')
            name = sxt_str_trim(sxt_str_between(dash - width, dash));
    }
    ret->tid = (int32_t)tid;
    sxt_set_comm(ret->comm, name);
    return true;
}

// As the kernel's common_flags. Real-time kernels have more columns, so only the first has a fixed place.
static uint8_t flags_of(struct sxt_str letters)
{
    static const uint8_t first[128] = {['d'] = 0x01, ['X'] = 0x02, ['b'] = 0x80, ['D'] = 0x81},
                         later[128] = {['n'] = 0x04, ['p'] = 0x20, ['N'] = 0x24, ['h'] = 0x08,
                                       ['s'] = 0x10, ['H'] = 0x18, ['z'] = 0x40, ['Z'] = 0x48};
    uint8_t flags = first[*letters.data & 127];
    for (size_t i = 1; i < letters.length; i++)
        flags |= later[letters.data[i] & 127];
    return flags;
}

// Takes `[FLAGS] TIME:`.
static bool take_moment(struct sxt_str *rest, struct sxt_line_heading *ret)
{
    sxt_take_blanks(rest);
    ret->has_flags = rest->length && !sxt_is_digit(*rest->data);
    if (ret->has_flags) {
        struct sxt_str letters = {rest->data, 0};
        while (rest->length && (*rest->data == '.' || sxt_is_word_character(*rest->data)))
            letters.length += sxt_take_bytes(rest, 1).length;
        if (letters.length < 3 || letters.length > 8)
            return false;
        ret->context.flags = flags_of(letters);
        sxt_take_blanks(rest);
    }
    // A whole number is the count of a clock that the kernel does not turn into seconds.
    struct sxt_str after = *rest;
    uint64_t whole;
    if (!sxt_take_digits(&after, 10, &whole))
        return false;
    bool micro = sxt_str_starts(after, "us");
    if (!sxt_take_decimal(rest, micro ? 3 : sxt_str_starts(after, ".") ? 9 : 0, &ret->context.time))
        return false;
    if (micro) // The unit, and a mark for a long delay.
        sxt_take_bytes(rest, rest->length > 2 && rest->data[2] != ':' ? 3 : 2);
    return sxt_take_literal(rest, ":");
}

// Takes `(TGID)` off the end.
static bool take_process(struct sxt_str *task, int32_t *ret)
{
    *task = sxt_str_trim(*task);
    const char *open =
        task->length && sxt_str_end(*task)[-1] == ')' ? memrchr(task->data, '(', task->length) : NULL;
    if (!open)
        return false;
    struct sxt_str inside = sxt_str_trim(sxt_str_between(open + 1, sxt_str_end(*task) - 1));
    uint64_t pid;
    *ret = sxt_take_digits(&inside, 10, &pid) && pid <= INT32_MAX ? (int32_t)pid : -1;
    *task = sxt_str_between(task->data, open);
    return true;
}

// Tries `at` as the start of the CPU's number.
static bool take_heading_at(struct sxt_str *line, const char *at, bool bracketed,
                            struct sxt_line_heading *ret)
{
    struct sxt_str task = sxt_str_between(line->data, at - 1), rest = sxt_str_between(at, sxt_str_end(*line));
    uint64_t cpu;
    *ret = (struct sxt_line_heading){.context.pid = -1};
    if (!sxt_take_digits(&rest, 10, &cpu) || cpu >= SXT_FTRACE_MOST_CPUS ||
        (bracketed ? !sxt_take_literal(&rest, "]") : !rest.length || sxt_is_blank(*rest.data)) ||
        !take_moment(&rest, ret) || (!bracketed && !ret->has_flags))
        return false;
    ret->has_pid = take_process(&task, &ret->context.pid);
    if (!sxt_parse_task(task, bracketed ? SXT_COMM_BYTES : LATENCY_NAME_BYTES, &ret->context))
        return false;
    if (!ret->context.tid)
        ret->context.pid = 0;
    ret->cpu = (uint32_t)cpu;
    sxt_take_blanks(&rest);
    if (sxt_take_literal(&rest, "(+")) // Of `trace-cmd report --ts-diff`.
        sxt_take_until(&rest, ')');
    *line = sxt_str_trim(rest);
    return true;
}

bool sxt_take_heading(struct sxt_str *line, struct sxt_line_heading *ret)
{
    const char *end = line->data + SXT_MIN(line->length, (size_t)FARTHEST_CPU);
    for (const char *at = line->data; (at = memchr(at, '[', (size_t)(end - at)));) {
        if (take_heading_at(line, ++at, true, ret))
            return true;
    }
    for (const char *at = line->data; (at = memchr(at, ' ', (size_t)(end - at)));) {
        if (take_heading_at(line, ++at, false, ret))
            return true;
    }
    return false;
}
