#include "import/rtems/code_names.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "symbols/object.h"
#include "symbols/symbols.h"

enum { REMEMBERED = 1 << 14 };

struct sxt_code_names {
    struct sxt_symbols *symbols;
    uint32_t binary;
    struct remembered {
        uint64_t address;
        struct sxt_text text; // Empty in a free slot.
    } slots[REMEMBERED];
};

struct sxt_error *sxt_code_names_create(const char *elf_path, struct sxt_code_names **ret)
{
    // The symbols would put off opening it, and then do without.
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *usable = NULL;
    SXT_TRY(sxt_elf_file_open(elf_path, &usable));
    SXT_AUTO(sxt_code_names) struct sxt_code_names *names = SXT_TRY_ALLOC(calloc(1, sizeof(*names)));
    SXT_TRY(sxt_symbols_create(&(struct sxt_symbol_sources){0}, &names->symbols));
    SXT_TRY(sxt_symbols_add(names->symbols, &(struct sxt_binary){.path = elf_path, .build_id = ""},
                            &names->binary));
    *ret = SXT_TAKE(names);
    return NULL;
}

void sxt_code_names_destroy(struct sxt_code_names *names)
{
    if (!names)
        return;
    for (size_t i = 0; i < REMEMBERED; i++)
        sxt_text_deinit(&names->slots[i].text);
    sxt_symbols_destroy(names->symbols);
    free(names);
}

const char *sxt_code_names_find(void *context, uint64_t address)
{
    struct sxt_code_names *names = context;
    struct remembered *slot = &names->slots[sxt_hash_u64(address) % REMEMBERED];
    if (slot->address != address || !slot->text.length) {
        struct sxt_location place;
        SXT_AUTO(sxt_error)
        struct sxt_error *err =
            sxt_symbols_find(names->symbols, names->binary, address, SXT_ADDRESS_INSIDE, &place);
        if (err)
            return NULL;
        slot->address = address;
        slot->text.length = 0;
        if (place.function)
            sxt_text_printf(&slot->text, "%s at ", place.function);
        // Scripts know `<invalid>` from rtems-record-lttng.
        const char *file = place.file ? place.file : "<invalid>";
        sxt_text_printf(&slot->text, "%s:%" PRIu32, sxt_file_name(file), place.file ? place.line : 0);
    }
    return slot->text.failed ? NULL : sxt_text_string(&slot->text);
}

void sxt_code_names_tell(const struct sxt_code_names *names, struct sxt_monitor *monitor)
{
    const struct sxt_naming *naming = sxt_symbols_naming(names->symbols, names->binary);
    if (naming->named < naming->asked)
        sxt_say(monitor, SXT_WARNING,
                "%s has no function at %s of the addresses: is it the build that ran, and not stripped?",
                naming->path, naming->named ? "some" : "any");
}
