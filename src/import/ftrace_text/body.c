#include "import/ftrace_text/body.h"

#include "import/ftrace_text/layouts.h"
#include "import/tracepoints/take.h"

enum { LONGEST_KEY = 48, LONGEST_NAME = 256, MOST_KEYS = 60, MOST_FRAMES = 254, LARGEST_ERRNO = 4095 };

// The key that the text starts with, before an equals sign; or nothing.
static struct sxt_str key_at(struct sxt_str text)
{
    text.length = SXT_MIN(text.length, (size_t)LONGEST_KEY);
    struct sxt_str key = sxt_take_word(&text);
    key.length = key.length && !sxt_is_digit(*key.data) && sxt_str_starts(text, "=") ? key.length : 0;
    return key;
}

// Takes all before the next key that follows a blank.
static struct sxt_str take_before_key(struct sxt_str *text)
{
    const char *end = sxt_str_end(*text), *at = text->data;
    while ((at = memchr(at, ' ', (size_t)(end - at))) && !key_at(sxt_str_between(at + 1, end)).length)
        at++;
    struct sxt_str before = sxt_str_between(text->data, at ? at : end);
    *text = sxt_str_between(at ? at + 1 : end, end);
    while (before.length && sxt_is_blank(sxt_str_end(before)[-1]))
        before.length--;
    return before;
}

static void add_pairs(struct sxt_ftrace_fields *fields, struct sxt_str event, struct sxt_str text)
{
    if (text.length && !key_at(text).length)
        sxt_fields_text(fields, sxt_str("text"), take_before_key(&text));
    while (text.length && fields->count < MOST_KEYS) {
        struct sxt_str key = sxt_take_until(&text, '=');
        sxt_add_by_key(fields, event, key, take_before_key(&text));
    }
    if (text.length)
        sxt_fields_text(fields, sxt_str("text"), text);
}

// `fd: 3, buf: 7ffc10`, all in hexadecimal.
static bool add_syscall_arguments(struct sxt_ftrace_fields *fields, struct sxt_str text)
{
    while (text.length && fields->count < MOST_KEYS) {
        struct sxt_str value = sxt_str_trim(sxt_take_until(&text, ',')), key = sxt_take_word(&value);
        uint64_t number;
        // A remark may follow the number.
        if (!key.length || !sxt_take_literal(&value, ": ") ||
            !sxt_parse_hex(sxt_take_until(&value, ' '), &number))
            return fields->count;
        sxt_fields_number(fields, key, SXT_FTRACE_UNSIGNED, number);
    }
    return true;
}

static bool add_syscall_result(struct sxt_ftrace_fields *fields, struct sxt_str text)
{
    uint64_t result;
    if (!sxt_parse_hex(text, &result))
        return false;
    if (result <= UINT32_MAX && result > UINT32_MAX - LARGEST_ERRNO) // An error, where a long has 32 bits.
        result = (uint64_t)sxt_sign_extend(result, 32);
    sxt_fields_number(fields, sxt_str("ret"), SXT_FTRACE_SIGNED, result);
    return true;
}

// The kernel writes `sys_read(fd: 3)` and `sys_read -> 0x1`.
static bool parse_syscall(struct sxt_ftrace_fields *fields, struct sxt_str body)
{
    if (!sxt_take_literal(&body, "sys_") && !sxt_take_literal(&body, "SyS_"))
        return false;
    struct sxt_str name = sxt_take_word(&body);
    bool exits = sxt_take_literal(&body, " -> ");
    if (name.length > LONGEST_NAME ||
        (!exits && (!sxt_take_literal(&body, "(") || sxt_str_end(body)[-1] != ')')))
        return false;
    sxt_fields_start(fields, exits ? "sys_exit_" : "sys_enter_", name);
    return exits ? add_syscall_result(fields, body)
                 : add_syscall_arguments(fields, (struct sxt_str){body.data, body.length - 1});
}

// `callee <-caller` from the kernel; trace-cmd has `<--`, or no caller.
static bool parse_function(struct sxt_ftrace_fields *fields, struct sxt_str text, bool needs_caller)
{
    struct sxt_str callee = sxt_take_until(&text, ' ');
    if (sxt_str_starts(text, "[")) // Its module.
        sxt_take_until(&text, ' ');
    bool called = sxt_take_literal(&text, "<--") || sxt_take_literal(&text, "<-");
    if (!called && (needs_caller || text.length))
        return false;
    sxt_fields_start(fields, "function", sxt_str(""));
    sxt_fields_text(fields, sxt_str("function"), callee);
    if (called)
        sxt_fields_text(fields, sxt_str("parent_function"), sxt_str_trim(text));
    return true;
}

// Each frame is a line: `=> function`, `=> function (address)` or `=> <address>`.
static bool parse_stack(struct sxt_ftrace_fields *fields, struct sxt_str text)
{
    bool user = sxt_str_starts(text, "<user stack trace");
    if (!user && !sxt_str_starts(text, "<stack trace"))
        return false;
    sxt_take_until(&text, '\n');
    SXT_AUTO(sxt_text) struct sxt_text names = {0};
    uint64_t addresses[MOST_FRAMES];
    size_t count = 0;
    while (text.length && count < MOST_FRAMES) {
        struct sxt_str frame = sxt_str_trim(sxt_take_until(&text, '\n'));
        sxt_take_literal(&frame, "=>");
        sxt_take_blanks(&frame);
        if (!sxt_str_starts(frame, "<")) {
            struct sxt_str name = sxt_take_until(&frame, ' ');
            sxt_text_printf(&names, "%s%.*s", names.length ? " " : "", SXT_STR_ARGS(name));
        }
        if (sxt_take_literal(&frame, "(") || sxt_take_literal(&frame, "<"))
            count += sxt_parse_hex(sxt_take_word(&frame), &addresses[count]);
    }
    sxt_fields_start(fields, user ? "user_stack" : "kernel_stack", sxt_str(""));
    sxt_fields_array(fields, sxt_str("caller"), SXT_FTRACE_ADDRESS, addresses, count, true);
    sxt_fields_text(fields, sxt_str("functions"), sxt_str(sxt_text_string(&names)));
    fields->payload.failed |= names.failed;
    return true;
}

// trace-cmd shows `function: message`, or with -R `ip=function buf=message`.
static void add_print(struct sxt_ftrace_fields *fields, struct sxt_str text)
{
    struct sxt_str rest = text;
    bool raw = sxt_take_literal(&rest, "ip=");
    struct sxt_str function = sxt_take_until(&rest, ' ');
    if (raw ? sxt_take_literal(&rest, "buf=") : function.length && sxt_str_end(function)[-1] == ':') {
        function.length -= !raw;
        sxt_fields_text(fields, sxt_str("function"), function);
        text = rest;
    }
    sxt_fields_message(fields, text);
}

static bool take_name(struct sxt_str *body, struct sxt_str *ret)
{
    struct sxt_str rest = *body;
    *ret = sxt_take_until(&rest, ':');
    if (!ret->length || ret->length > LONGEST_NAME || ret->length == body->length)
        return false;
    for (size_t i = 0; i < ret->length; i++) {
        char c = ret->data[i];
        if (!sxt_is_word_character(c) && (!c || !strchr(".-+/", c)))
            return false;
    }
    sxt_take_blanks(&rest);
    *body = rest;
    return true;
}

static bool is_print(struct sxt_str name)
{
    return sxt_str_is(name, "print") || sxt_str_is(name, "bprint") || sxt_str_is(name, "bputs");
}

// Where the kernel has no name for the function, it shows its address, or 0.
static bool is_marker(struct sxt_str name)
{
    return sxt_str_starts(name, "tracing_mark_write") || sxt_str_is(name, "0") || sxt_str_starts(name, "0x");
}

bool sxt_body_may_continue(struct sxt_str body)
{
    struct sxt_str name;
    if (!take_name(&body, &name))
        return sxt_str_starts(body, "<");
    return is_print(name) || is_marker(name) ||
           (!key_at(body).length && !sxt_has_layout(name) && !sxt_str_starts(name, "func"));
}

bool sxt_parse_body(struct sxt_ftrace_fields *fields, struct sxt_str body, bool whole)
{
    struct sxt_str name;
    if (!take_name(&body, &name))
        return parse_syscall(fields, body) || parse_stack(fields, body) || parse_function(fields, body, true);
    if ((sxt_str_is(name, "function") && !key_at(body).length && parse_function(fields, body, false)) ||
        (sxt_str_starts(body, "<") && (sxt_str_is(name, "kernel_stack") || sxt_str_is(name, "user_stack")) &&
         parse_stack(fields, body)))
        return true;
    sxt_fields_start(fields, "", is_marker(name) ? sxt_str("tracing_mark_write") : name);
    if (is_marker(name))
        sxt_fields_message(fields, body);
    else if (is_print(name))
        add_print(fields, body);
    else if (whole)
        sxt_fields_text(fields, sxt_str("text"), body);
    else if (!(sxt_str_starts(name, "sys_enter_") && add_syscall_arguments(fields, body)) &&
             !(sxt_str_starts(name, "sys_exit_") && add_syscall_result(fields, body)) &&
             !sxt_add_by_layout(fields, name, body))
        add_pairs(fields, name, body);
    return true;
}
