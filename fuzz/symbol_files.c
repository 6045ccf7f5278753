// The text files that name addresses: listings, kallsyms and perf's maps of compiled code.
#include "support/harness.h"
#include "support/temp_trace.h"
#include "symbols/table.h"

const char fuzz_words[] =
    "_text _stext _etext 0x ffffffffffffffff [module] \xff\xfe \xef\xbb\xbf \x1f\x8b | : \r \t";

static void try_as(struct sxt_error *(*read)(struct sxt_symbol_table *, const char *), const char *path)
{
    struct sxt_symbol_table table = {0};
    bool refused = fuzz_refused(read(&table, path));
    for (size_t i = 0; !refused && i < table.symbols.count; i++) {
        uint64_t address = table.symbols.items[i].address + i % 3;
        const struct sxt_symbol *found = sxt_symbol_table_find(&table, address);
        if (found && (found->address > address || !strlen(found->name)))
            fuzz_fail("an address has a wrong symbol");
    }
    sxt_symbol_table_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/symbols", fuzz_folder()->path);
    temp_trace_write(fuzz_folder(), "symbols", data, size);
    try_as(sxt_symbol_table_read_listing, sxt_text_string(&path));
    try_as(sxt_symbol_table_read_perf_map, sxt_text_string(&path));
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "ffffffff81000000 T _text\nffffffff81000100 t schedule\nffffffffc0000000 t xmit\t[veth]\n",
        "app:0000000000401136 0000000000000020 T main\tmain.c:3\nplain T 401000 b\nrest|00401200| t |FUNC\n",
        "7f0000000100 40 LazyCompile:*parse app.js:3\r\n0x7f0000000110 0x8 other\n"};
    for (size_t i = 0; i < SXT_COUNT(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
}
