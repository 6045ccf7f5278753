#include "server/scratch.h"

#include "base/digits.h"

static struct sxt_error *build(struct sxt_scratch *scratch, struct sxt_call *call, sxt_scratch_fill *fill,
                               void *context)
{
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = NULL;
    SXT_TRY(sxt_cache_create("view", (struct sxt_cache_key){0}, 0, &scratch->file));
    SXT_TRY(sxt_history_writer_create(scratch->file.fd, scratch->file.path, &writer));
    SXT_TRY(fill(call, writer, context));
    SXT_TRY(sxt_writer_finish(writer, call->span));
    return sxt_history_open(scratch->file.fd, scratch->file.path, &scratch->history);
}

struct sxt_error *sxt_scratch_create(struct sxt_call *call, sxt_scratch_fill *fill, void *context, void **ret)
{
    struct sxt_scratch *scratch = calloc(1, sizeof(*scratch));
    struct sxt_error *err = scratch ? build(scratch, call, fill, context) : sxt_no_memory();
    if (err)
        sxt_scratch_destroy(scratch);
    else
        *ret = scratch;
    return err;
}

void sxt_scratch_destroy(void *scratch)
{
    struct sxt_scratch *it = scratch;
    if (!it)
        return;
    sxt_history_destroy(it->history);
    sxt_cache_entry_deinit(&it->file);
    free(it);
}

sxt_attr sxt_writer_numbered(struct sxt_history_writer *writer, sxt_attr parent, int64_t number)
{
    char digits[SXT_DIGITS_ROOM];
    return sxt_writer_attr(writer, parent,
                           (struct sxt_str){digits, (size_t)(sxt_put_i64(digits, number) - digits)});
}
