#include "import/trace_dat/names.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/pack.h"
#include "ctf/origin.h"
#include "import/tracepoints/take.h"

// These two keep memory flat.
enum { MOST_COMMS = 1 << 20, MOST_REMEMBERED_ADDRESSES = 1 << 18 };

struct sxt_error *sxt_dat_offer_comm(struct sxt_dat_names *names, int32_t tid, struct sxt_str comm)
{
    if (sxt_map_get(&names->comm_by_tid, (uint32_t)tid) != SXT_NONE || names->comms.count == MOST_COMMS)
        return NULL;
    struct sxt_dat_comm padded;
    sxt_set_comm(padded.text, comm);
    SXT_TRY(SXT_PUSH(&names->comms, padded));
    return sxt_map_put(&names->comm_by_tid, (uint32_t)tid, (uint32_t)names->comms.count - 1);
}

const char *sxt_dat_comm_of(const struct sxt_dat_names *names, int32_t tid)
{
    static const char unknown[SXT_COMM_BYTES] = "<...>";
    uint32_t index = sxt_map_get(&names->comm_by_tid, (uint32_t)tid);
    return index == SXT_NONE ? unknown : names->comms.items[index].text;
}

//     0xffffffff81e0a2c8 : "a format\n"
static struct sxt_error *add_string(struct sxt_dat_names *names, struct sxt_str line)
{
    uint64_t address;
    if (!sxt_take_integer(&line, &address) || !sxt_take_literal(&line, " : \""))
        return NULL;
    line.length -= line.length && sxt_str_end(line)[-1] == '"';
    char *text = SXT_TRY_NEW_ARRAY(&names->arena, char, line.length + 1), *out = text;
    while (line.length) { // The kernel escapes nothing else, not even a backslash.
        *out++ = (char)(sxt_take_literal(&line, "\\n")    ? '\n'
                        : sxt_take_literal(&line, "\\t")  ? '\t'
                        : sxt_take_literal(&line, "\\\"") ? '"'
                                                          : *sxt_take_bytes(&line, 1).data);
    }
    SXT_TRY(SXT_PUSH(&names->strings, sxt_str_between(text, out)));
    return sxt_map_put(&names->string_by_address, address, (uint32_t)names->strings.count - 1);
}

struct sxt_str sxt_dat_string_at(const struct sxt_dat_names *names, uint64_t address)
{
    uint32_t index = sxt_map_get(&names->string_by_address, address);
    return index == SXT_NONE ? (struct sxt_str){0} : names->strings.items[index];
}

static struct sxt_error *save_symbols(struct sxt_dat_names *names, const struct sxt_text *text,
                                      const char *folder)
{
    const char *path = SXT_TRY_ALLOC(sxt_arena_printf(&names->arena, "%s/" SXT_KALLSYMS_FILE, folder));
    SXT_AUTO(sxt_fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~SXT_PRIVATE);
    if (fd < 0)
        return sxt_fail_errno(path, "create");
    names->unread_symbols = path;
    return sxt_write_all(fd, path, text->data, text->length);
}

struct sxt_error *sxt_dat_names_init(struct sxt_dat_names *names, struct sxt_tracing_data *data,
                                     const char *folder)
{
    names->data = data;
    SXT_TRY(sxt_dat_offer_comm(names, 0, sxt_str("<idle>")));
    for (struct sxt_str text = sxt_packed(&data->cmdlines); text.length;) {
        struct sxt_str line = sxt_take_until(&text, '\n');
        uint64_t tid;
        if (sxt_take_digits(&line, 10, &tid) && sxt_take_literal(&line, " ") && !sxt_str_is(line, "<...>"))
            SXT_TRY(sxt_dat_offer_comm(names, (int32_t)tid, line));
    }
    for (struct sxt_str text = sxt_packed(&data->printk_formats); text.length;)
        SXT_TRY(add_string(names, sxt_take_until(&text, '\n')));
    if (data->kallsyms.length)
        SXT_TRY(save_symbols(names, &data->kallsyms, folder));
    sxt_text_deinit(&data->kallsyms);
    return NULL;
}

void sxt_dat_names_deinit(struct sxt_dat_names *names)
{
    free(names->comms.items);
    free(names->strings.items);
    sxt_map_deinit(&names->comm_by_tid);
    sxt_map_deinit(&names->string_by_address);
    sxt_map_deinit(&names->symbol_by_address);
    sxt_symbol_table_deinit(&names->symbols);
    sxt_arena_deinit(&names->arena);
}

struct sxt_error *sxt_dat_function_at(struct sxt_dat_names *names, uint64_t address, struct sxt_str *ret,
                                      uint64_t *start)
{
    if (names->unread_symbols) {
        SXT_AUTO(sxt_error)
        struct sxt_error *err =
            sxt_symbol_table_read_listing(&names->symbols, SXT_TAKE(names->unread_symbols));
        if (err && (err->code == SXT_E_NO_MEMORY || err->code == SXT_E_IO))
            return SXT_TAKE(err);
        if (err)
            names->symbols.symbols.count = 0;
    }
    uint32_t index = sxt_map_get(&names->symbol_by_address, address);
    const struct sxt_symbol *all = names->symbols.symbols.items,
                            *symbol = index != SXT_NONE ? all + index
                                                        : sxt_symbol_table_find(&names->symbols, address);
    if (symbol && index == SXT_NONE && names->symbol_by_address.count < MOST_REMEMBERED_ADDRESSES)
        SXT_TRY(sxt_map_put(&names->symbol_by_address, address, (uint32_t)(symbol - all)));
    // A kernel that hides its addresses lists them all as 0.
    *ret = sxt_str(symbol && symbol->address ? symbol->name : "");
    if (start)
        *start = symbol ? symbol->address : 0;
    return NULL;
}
