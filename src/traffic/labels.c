// Each protocol's function returns whether the bytes are its own. If not, it may leave anything in *ret.
#include "traffic/labels.h"

#include "base/pack.h"
#include "traffic/label_syntax.h"
#include "traffic/path_shape.h"

enum { MEMCACHED_PORT = 11211, LONGEST_COMMAND = 24, LONGEST_MESSAGE = 1 << 30 };

static bool is_cut(const struct sxt_request_bytes *bytes)
{
    return bytes->sent > bytes->captured.length;
}

// Bytes past the end count as 0.
static uint32_t big_endian(struct sxt_str text, size_t at, size_t size)
{
    uint32_t value = 0;
    for (size_t i = at; i < at + size; i++)
        value = value << 8 | (i < text.length ? (uint8_t)text.data[i] : 0U);
    return value;
}

static struct sxt_str after(struct sxt_str text, size_t count)
{
    sxt_unpack_span(&text, count);
    return text;
}

// Moves past the next `mark`, or else to the end.
static bool skip_past(struct sxt_str *text, struct sxt_str mark)
{
    const char *found = memmem(text->data, text->length, mark.data, mark.length);
    *text = after(*text, found ? (size_t)(found - text->data) + mark.length : text->length);
    return found;
}

static struct sxt_str take_run(struct sxt_str *text, const char *set)
{
    return sxt_unpack_span(text, sxt_run_of(*text, set));
}

// In capitals. Returns false for a word that is empty or too long.
static bool name_as(struct sxt_request_label *ret, struct sxt_str word)
{
    if (!word.length || word.length > LONGEST_COMMAND)
        return false;
    for (size_t i = 0; i < word.length; i++) {
        char letter = word.data[i];
        ret->label[i] = ret->title[i] = (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
    }
    ret->label[word.length] = ret->title[word.length] = '\0';
    return true;
}

static struct sxt_str take_method(struct sxt_str *text)
{
    struct sxt_str method = take_run(text, SXT_CAPITALS);
    bool known = sxt_is_among(method, "GET POST PUT DELETE HEAD PATCH OPTIONS CONNECT TRACE PROPFIND PURGE ");
    return known && sxt_skip_prefix(text, " ") ? method : sxt_str("");
}

static struct sxt_str take_until(struct sxt_str *text, const char *stops)
{
    size_t length = 0;
    while (length < text->length && (uint8_t)text->data[length] > ' ' && !strchr(stops, text->data[length]))
        length++;
    return sxt_unpack_span(text, length);
}

static bool label_http(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    static const char version[] = " HTTP/1.";
    struct sxt_str rest = bytes->captured, method = take_method(&rest);
    if (!name_as(ret, method))
        return false;
    if (sxt_skip_prefix(&rest, "http://") || sxt_skip_prefix(&rest, "https://"))
        take_until(&rest, "/?#");
    struct sxt_str path = take_until(&rest, "?#;");
    bool has_path = sxt_str_starts(path, "/"), path_is_cut = !rest.length;
    take_until(&rest, "");
    bool may_be_cut = has_path && is_cut(bytes) && rest.length < strlen(version);
    if (!sxt_str_starts(rest, version) && !(may_be_cut && memcmp(rest.data, version, rest.length) == 0))
        return false;
    if (has_path) {
        ret->label[method.length] = ret->title[method.length] = ' ';
        sxt_append_path_shape(ret->label, sizeof(ret->label), path, path_is_cut, false);
        sxt_append_path_shape(ret->title, sizeof(ret->title), path, path_is_cut, true);
    }
    ret->pipelined = sxt_is_among(method, "GET HEAD ") && skip_past(&rest, sxt_str("\r\n\r\n")) &&
                     take_method(&rest).length;
    return true;
}

// The first word, if that is one with which statements begin.
static struct sxt_str sql_verb(struct sxt_str text)
{
    for (bool skipped = true; skipped;) {
        take_run(&text, " \t\r\n(");
        skipped = (sxt_skip_prefix(&text, "/*") && skip_past(&text, sxt_str("*/"))) ||
                  (sxt_skip_prefix(&text, "--") && skip_past(&text, sxt_str("\n")));
    }
    struct sxt_str verb = take_run(&text, SXT_LETTERS);
    bool known = sxt_is_among(
        verb, "SELECT INSERT UPDATE DELETE BEGIN COMMIT ROLLBACK WITH SET SHOW START END ABORT ALTER ANALYZE "
              "CALL CHECKPOINT CLOSE COPY CREATE DEALLOCATE DECLARE DESCRIBE DISCARD DO DROP EXECUTE EXPLAIN "
              "FETCH FLUSH GRANT LISTEN LOAD LOCK MERGE NOTIFY PREPARE REFRESH REINDEX RELEASE REPLACE RESET "
              "REVOKE SAVEPOINT TRUNCATE UNLOCK USE VACUUM VALUES ");
    return known ? verb : sxt_str("");
}

// A message is its type, and then its length. One request is a Query, or all up to a Sync.
static bool label_postgresql(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    enum { HEAD = 5, VERSION = 3 };
    struct sxt_str all = bytes->captured, verb = sxt_str("");
    if (all.length > 8 && big_endian(all, 0, 4) == bytes->sent && big_endian(all, 4, 2) == VERSION)
        return big_endian(all, 6, 1) == 0 && name_as(ret, sxt_str("STARTUP"));
    bool binds = false, ended = false;
    size_t at = 0;
    while (at + HEAD <= all.length && !ended) {
        char type = all.data[at];
        uint32_t length = big_endian(all, at + 1, 4);
        if (!type || !strchr("QPBDESCH", type) || length < 4 || length > LONGEST_MESSAGE)
            return false;
        struct sxt_str body = after(all, at + HEAD);
        body.length = SXT_MIN(body.length, (size_t)length - 4);
        bool has_text = type == 'Q' || (type == 'P' && skip_past(&body, (struct sxt_str){"", 1}));
        // A driver may send a BEGIN along with the statement that it is for.
        if (has_text && (!verb.length || sxt_is_among(verb, "BEGIN ")))
            verb = sql_verb(body);
        // A statement that was prepared earlier has no text, so the lengths must bear it out.
        binds |= type == 'B' && length < UINT16_MAX && at + length < bytes->sent;
        ended = type == 'Q' || type == 'S';
        at += 1 + (size_t)length;
    }
    ret->pipelined = ended && at < bytes->sent;
    return name_as(ret, verb.length || !binds ? verb : sxt_str("EXECUTE"));
}

// A packet is its length, its number in the exchange, and a command.
static bool label_mysql(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    enum { HEAD = 4, QUERY = 3, PING = 0x0e, PREPARE = 0x16, EXECUTE = 0x17 };
    struct sxt_str all = bytes->captured, body = after(all, HEAD + 1);
    size_t length = HEAD + __builtin_bswap32(big_endian(all, 0, 4));
    if (all.length <= HEAD || all.data[HEAD - 1] || length <= HEAD)
        return false;
    ret->pipelined = length < bytes->sent;
    switch (all.data[HEAD]) {
    case QUERY: // MySQL 8 may say first that it has no attributes, in one set.
        return name_as(ret, sql_verb(big_endian(body, 0, 2) == 1 ? after(body, 2) : body));
    case PREPARE:
        return sql_verb(body).length && name_as(ret, sxt_str("PREPARE"));
    case EXECUTE: // After the statement and the flags comes a count, which is always 1.
        return big_endian(body, 5, 4) == 1U << 24 && name_as(ret, sxt_str("EXECUTE"));
    default:
        return all.data[HEAD] == PING && length == HEAD + 1 && length == bytes->sent &&
               name_as(ret, sxt_str("PING"));
    }
}

// A line such as `$5`.
static bool take_resp_count(struct sxt_str *text, const char *mark, size_t *ret)
{
    if (!sxt_skip_prefix(text, mark))
        return false;
    struct sxt_str digits = take_run(text, SXT_DIGITS);
    *ret = 0;
    for (size_t i = 0; i < digits.length; i++)
        *ret = *ret * 10 + (size_t)(digits.data[i] - '0');
    return digits.length && digits.length < 10 && sxt_skip_prefix(text, "\r\n");
}

// An array of strings, the first of which is the command.
static bool label_redis(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    struct sxt_str rest = bytes->captured;
    size_t count, length;
    if (bytes->sent == strlen("PING\r\n") && sxt_skip_prefix(&rest, "PING\r\n"))
        return name_as(ret, sxt_str("PING"));
    if (!take_resp_count(&rest, "*", &count) || !count || !take_resp_count(&rest, "$", &length))
        return false;
    struct sxt_str command = take_run(&rest, SXT_LETTERS "._");
    if (command.length != length || !name_as(ret, command))
        return false;
    for (; --count; rest = after(rest, length)) {
        if (!take_resp_count(&rest, "\r\n$", &length))
            return true;
    }
    ret->pipelined = sxt_str_starts(rest, "\r\n*");
    return true;
}

static bool label_memcached_text(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    struct sxt_str rest = bytes->captured, command = take_run(&rest, "abcdefghijklmnopqrstuvwxyz_");
    bool stores = sxt_is_among(command, "set add replace append prepend cas ms ");
    bool has_key = stores || sxt_is_among(command, "get gets gat gats delete incr decr touch mg md ma ");
    if (has_key ? !sxt_str_starts(rest, " ") : !sxt_is_among(command, "stats version flush_all mn "))
        return false;
    while (sxt_skip_prefix(&rest, " "))
        take_until(&rest, "");
    bool cut_in_line = !rest.length && is_cut(bytes) && bytes->server_port == MEMCACHED_PORT;
    if (!sxt_skip_prefix(&rest, "\r\n") && !cut_in_line)
        return false;
    ret->pipelined = !stores && rest.length;
    return name_as(ret, command);
}

static bool label_memcached_binary(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    enum { HEAD = 24, MAGIC = 0x80 };
    static const char *const commands[] = {"GET",  "SET",  "ADD",       "REPLACE", "DELETE", "INCR",
                                           "DECR", "QUIT", "FLUSH_ALL", "GET",     "NOOP",   "VERSION",
                                           "GET",  "GET",  "APPEND",    "PREPEND", "STATS",  [0x1c] = "TOUCH",
                                           "GAT"};
    struct sxt_str all = bytes->captured;
    size_t opcode = big_endian(all, 1, 1), body = big_endian(all, 8, 4), length = HEAD + body;
    if (all.length < HEAD || big_endian(all, 0, 1) != MAGIC || opcode >= SXT_COUNT(commands) ||
        !commands[opcode] || big_endian(all, 5, 1) || big_endian(all, 2, 2) + big_endian(all, 4, 1) > body)
        return false;
    ret->pipelined = big_endian(all, length, 1) == MAGIC;
    return (length == bytes->sent || ret->pipelined ||
            (bytes->server_port == MEMCACHED_PORT && body < LONGEST_MESSAGE)) &&
           name_as(ret, sxt_str(commands[opcode]));
}

// A standard query with one question, which is labelled by the type that it asks for.
static bool label_dns(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    enum { HEAD = 12, LONGEST_PART = 63, ANSWER_AND_OPCODE = 0xf8, INTERNET = 1 };
    static const struct {
        uint32_t number;
        const char *name;
    } types[] = {{1, "A"},     {2, "NS"},     {5, "CNAME"}, {6, "SOA"},    {12, "PTR"}, {15, "MX"},
                 {16, "TXT"},  {28, "AAAA"},  {33, "SRV"},  {35, "NAPTR"}, {43, "DS"},  {48, "DNSKEY"},
                 {64, "SVCB"}, {65, "HTTPS"}, {255, "ANY"}, {257, "CAA"}};
    struct sxt_str all = bytes->captured;
    if (!bytes->is_datagram) { // It has its length in front.
        size_t length = 2 + (size_t)big_endian(all, 0, 2);
        if (length > bytes->sent)
            return false;
        ret->pipelined = length < bytes->sent;
        all = after(all, 2);
    }
    if (big_endian(all, 2, 1) & ANSWER_AND_OPCODE || big_endian(all, 4, 2) != 1 || big_endian(all, 6, 4) ||
        big_endian(all, 10, 2) > 2)
        return false;
    size_t at = HEAD;
    for (uint32_t part; (part = big_endian(all, at++, 1)); at += part) {
        if (part > LONGEST_PART)
            return false;
    }
    for (size_t i = 0; big_endian(all, at + 2, 2) == INTERNET && i < SXT_COUNT(types); i++) {
        if (types[i].number == big_endian(all, at, 2))
            return name_as(ret, sxt_str(types[i].name));
    }
    return false;
}

bool sxt_label_request(const struct sxt_request_bytes *bytes, struct sxt_request_label *ret)
{
    static bool (*const protocols[])(const struct sxt_request_bytes *, struct sxt_request_label *) = {
        label_dns,   label_http,           label_redis,           label_postgresql,
        label_mysql, label_memcached_text, label_memcached_binary};
    size_t count = !bytes->captured.length ? 0 : bytes->is_datagram ? 1 : SXT_COUNT(protocols);
    for (size_t i = 0; i < count; i++) {
        *ret = (struct sxt_request_label){0};
        if (protocols[i](bytes, ret))
            return true;
    }
    *ret = (struct sxt_request_label){.multiplexed = sxt_str_starts(bytes->captured, "PRI * HTTP/2.0\r\n")};
    return false;
}
