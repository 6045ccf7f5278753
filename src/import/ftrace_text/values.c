#include "import/ftrace_text/values.h"

#include <arpa/inet.h>

#include "import/tracepoints/take.h"

enum { MOST_ELEMENTS = 254, SYSCALL_ARGUMENTS = 6, MINOR_BITS = 20 };

// Those whose numbers are the same in every kernel.
// clang-format off
static const struct {
    const char *name;
    unsigned value;
} constants[] = {
    {"AF_INET", 2}, {"AF_INET6", 10},
    {"IPPROTO_TCP", 6}, {"IPPROTO_DCCP", 33}, {"IPPROTO_SCTP", 132}, {"IPPROTO_MPTCP", 262},
    {"TCP_ESTABLISHED", 1}, {"TCP_SYN_SENT", 2}, {"TCP_SYN_RECV", 3}, {"TCP_FIN_WAIT1", 4}, {"TCP_FIN_WAIT2", 5},
    {"TCP_TIME_WAIT", 6}, {"TCP_CLOSE", 7}, {"TCP_CLOSE_WAIT", 8}, {"TCP_LAST_ACK", 9}, {"TCP_LISTEN", 10},
    {"TCP_CLOSING", 11}, {"TCP_NEW_SYN_RECV", 12},
    {"FUTEX_WAIT", 0}, {"FUTEX_WAKE", 1}, {"FUTEX_FD", 2}, {"FUTEX_REQUEUE", 3}, {"FUTEX_CMP_REQUEUE", 4},
    {"FUTEX_WAKE_OP", 5}, {"FUTEX_LOCK_PI", 6}, {"FUTEX_UNLOCK_PI", 7}, {"FUTEX_TRYLOCK_PI", 8},
    {"FUTEX_WAIT_BITSET", 9}, {"FUTEX_WAKE_BITSET", 10}, {"FUTEX_WAIT_REQUEUE_PI", 11},
    {"FUTEX_CMP_REQUEUE_PI", 12}, {"FUTEX_LOCK_PI2", 13}, {"FUTEX_PRIVATE_FLAG", 128},
    {"FUTEX_CLOCK_REALTIME", 256},
};

// Linux 4.14 and later, and what only earlier kernels show.
static const uint16_t state_bits[128] = {
    ['S'] = 1, ['D'] = 2, ['T'] = 4, ['t'] = 8, ['X'] = 16, ['Z'] = 32, ['P'] = 64, ['I'] = 128, ['+'] = 256,
    ['x'] = 64, ['K'] = 128, ['W'] = 256, ['N'] = 1024,
};
// trace-cmd names the low eight bits as Linux 3 did, whatever the kernel; its later versions add P and I.
static const uint16_t old_state_bits[128] = {
    ['S'] = 1, ['D'] = 2, ['T'] = 4, ['t'] = 8, ['Z'] = 16, ['X'] = 32, ['x'] = 64, ['W'] = 128,
    ['P'] = 64, ['I'] = 128, ['+'] = 256,
};
// clang-format on

bool sxt_parse_hex(struct sxt_str text, uint64_t *ret)
{
    sxt_take_literal(&text, "0x");
    return sxt_take_digits(&text, 16, ret) && !text.length;
}

static bool parse_integer(struct sxt_str text, uint64_t *ret)
{
    return sxt_take_integer(&text, ret) && !text.length;
}

static bool parse_constants(struct sxt_str text, uint64_t *ret)
{
    if (!text.length || !memchr(text.data, '_', text.length))
        return false;
    for (*ret = 0; text.length;) {
        struct sxt_str name = sxt_take_until(&text, '|');
        size_t i = 0;
        while (i < SXT_COUNT(constants) && !sxt_str_is(name, constants[i].name))
            i++;
        if (i == SXT_COUNT(constants))
            return false;
        *ret |= constants[i].value;
    }
    return true;
}

static bool parse_state(struct sxt_str text, const uint16_t *bits, uint64_t *ret)
{
    if (parse_integer(text, ret))
        return true;
    *ret = 0;
    for (size_t i = 0; i < text.length; i++) {
        uint8_t letter = (uint8_t)text.data[i];
        if (letter > 127 || (!bits[letter] && letter != 'R' && letter != '|'))
            return false;
        *ret |= bits[letter];
    }
    return text.length;
}

static bool parse_device(struct sxt_str text, uint64_t *ret)
{
    uint64_t major, minor;
    if (!parse_integer(sxt_take_until(&text, ','), &major) || !parse_integer(text, &minor))
        return false;
    *ret = major << MINOR_BITS | minor;
    return true;
}

// Numbers with blanks or commas between them. Gives their count, or more than MOST_ELEMENTS.
static size_t parse_list(struct sxt_str text, bool hex, uint64_t ret[MOST_ELEMENTS])
{
    size_t count = 0;
    for (sxt_take_blanks(&text); text.length; sxt_take_blanks(&text), count++) {
        if (hex)
            sxt_take_literal(&text, "0x");
        if (count == MOST_ELEMENTS ||
            !(hex ? sxt_take_digits(&text, 16, &ret[count]) : sxt_take_integer(&text, &ret[count])) ||
            (text.length && !sxt_take_literal(&text, ",") && !sxt_is_blank(*text.data)))
            return SIZE_MAX;
    }
    return count;
}

static bool unwrap(struct sxt_str *text, const char *open, char close)
{
    if (!text->length || sxt_str_end(*text)[-1] != close || !sxt_take_literal(text, open))
        return false;
    text->length--;
    return true;
}

// `{1 2}`, or the bytes that `trace-cmd report -R` shows.
static bool add_array(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text)
{
    uint64_t numbers[MOST_ELEMENTS];
    uint8_t bytes[MOST_ELEMENTS];
    bool raw = unwrap(&text, "ARRAY[", ']');
    size_t count = raw || unwrap(&text, "{", '}') ? parse_list(text, raw, numbers) : SIZE_MAX;
    if (count > MOST_ELEMENTS)
        return false;
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)numbers[i];
    if (raw)
        sxt_fields_array(fields, name, SXT_FTRACE_BYTE, bytes, count, !count);
    else
        sxt_fields_array(fields, name, SXT_FTRACE_SIGNED, numbers, count, true);
    return true;
}

static bool add_arguments(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text)
{
    uint64_t numbers[MOST_ELEMENTS], arguments[SYSCALL_ARGUMENTS] = {0};
    bool raw = unwrap(&text, "ARRAY[", ']');
    size_t count = parse_list(text, true, numbers), size = count / SYSCALL_ARGUMENTS;
    if (count % SYSCALL_ARGUMENTS || (raw ? size != 4 && size != 8 : size != 1))
        return false;
    for (size_t i = 0; i < count; i++)
        arguments[i / size] |= numbers[i] << 8 * (i % size);
    sxt_fields_array(fields, name, SXT_FTRACE_UNSIGNED, arguments, SYSCALL_ARGUMENTS, false);
    return true;
}

// Gives its size, or 0.
static size_t parse_ip(struct sxt_str text, uint8_t ret[16])
{
    char copy[INET6_ADDRSTRLEN] = "";
    if (text.length < sizeof(copy))
        memcpy(copy, text.data, text.length);
    return inet_pton(AF_INET, copy, ret) == 1 ? 4 : inet_pton(AF_INET6, copy, ret) == 1 ? 16 : 0;
}

// The kernel records a `struct sockaddr_in6`, or a `struct sockaddr_in` in as much room.
static bool add_endpoint(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text)
{
    const char *colon = text.length ? memrchr(text.data, ':', text.length) : NULL;
    uint64_t port;
    if (!colon || !parse_integer(sxt_str_between(colon + 1, sxt_str_end(text)), &port))
        return false;
    text = sxt_str_between(text.data, colon);
    unwrap(&text, "[", ']');
    uint8_t ip[16], address[28] = {0};
    size_t size = parse_ip(text, ip);
    if (!size)
        return false;
    address[0] = size == 4 ? 2 : 10;
    sxt_store_be16(address + 2, (uint16_t)port);
    memcpy(address + (size == 4 ? 4 : 8), ip, size);
    sxt_fields_array(fields, name, SXT_FTRACE_BYTE, address, sizeof(address), false);
    sxt_fields_number(fields, sxt_str(*name.data == 's' ? "sport" : "dport"), SXT_FTRACE_SIGNED, port);
    return true;
}

static bool add_decimal(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text)
{
    uint64_t value;
    if (!parse_integer(text, &value) && !parse_constants(text, &value))
        return false;
    sxt_fields_number(fields, name,
                      sxt_str_starts(text, "0x")               ? SXT_FTRACE_ADDRESS
                      : value > INT64_MAX && *text.data != '-' ? SXT_FTRACE_UNSIGNED
                                                               : SXT_FTRACE_SIGNED,
                      value);
    return true;
}

// Pointers and masks are padded with zeros to 8 or 16 digits, and have no `0x`.
static bool looks_hexadecimal(struct sxt_str text)
{
    uint64_t ignored;
    if (text.length != 8 && text.length != 16)
        return false;
    return *text.data == '0' || (text.length == 16 && !parse_integer(text, &ignored));
}

static bool add_anything(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text)
{
    // A unit or a remark may follow a number, as in `5 [ns]` and `3 [action=NET_RX]`.
    struct sxt_str rest = text, number = sxt_take_until(&rest, ' ');
    uint64_t value;
    if (!rest.length || unwrap(&rest, "[", ']')) {
        if (looks_hexadecimal(number) && sxt_parse_hex(number, &value)) {
            sxt_fields_number(fields, name, SXT_FTRACE_ADDRESS, value);
            return true;
        }
        if (add_decimal(fields, name, number))
            return true;
    }
    if (!add_array(fields, name, text))
        sxt_fields_text(fields, name, text);
    return true;
}

bool sxt_add_value(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_notation notation,
                   struct sxt_str text)
{
    uint64_t value = 0;
    uint8_t ip[16];
    size_t size;
    bool good = false;
    switch (notation) {
    case SXT_AS_ANYTHING:
        return add_anything(fields, name, text);
    case SXT_AS_TEXT:
        sxt_fields_text(fields, name, text);
        return true;
    case SXT_AS_DECIMAL:
        return add_decimal(fields, name, text);
    case SXT_AS_ARGUMENTS:
        return add_arguments(fields, name, text);
    case SXT_AS_ENDPOINT:
        return add_endpoint(fields, name, text);
    case SXT_AS_IP:
        if ((size = parse_ip(text, ip)))
            sxt_fields_array(fields, name, SXT_FTRACE_BYTE, ip, size, false);
        return size;
    case SXT_AS_NOTHING:
        return true;
    case SXT_AS_HEX:
        good = sxt_parse_hex(text, &value) || sxt_str_is(text, "(nil)") || sxt_str_is(text, "(null)");
        break;
    case SXT_AS_STATE:
    case SXT_AS_OLD_STATE:
        good = parse_state(text, notation == SXT_AS_STATE ? state_bits : old_state_bits, &value);
        break;
    case SXT_AS_DEVICE:
        good = parse_device(text, &value);
        break;
    }
    if (good)
        sxt_fields_number(fields, name, notation == SXT_AS_HEX ? SXT_FTRACE_ADDRESS : SXT_FTRACE_SIGNED,
                          value);
    return good;
}
