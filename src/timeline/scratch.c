#include "timeline/scratch.h"

#include "base/digits.h"

struct sxt_error *sxt_scratch_init(struct sxt_scratch *scratch, struct sxt_timeline *timeline,
                                   sxt_scratch_fill *fill, void *context)
{
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = NULL;
    SXT_TRY(sxt_cache_create("view", (struct sxt_cache_key){0}, 0, &scratch->file));
    SXT_TRY(sxt_history_writer_create(scratch->file.fd, scratch->file.path, &writer));
    SXT_TRY(fill(timeline, writer, context));
    SXT_TRY(sxt_writer_finish(writer, timeline->span));
    return sxt_history_open(scratch->file.fd, scratch->file.path, &scratch->history);
}

void sxt_scratch_deinit(void *scratch)
{
    sxt_history_destroy(((struct sxt_scratch *)scratch)->history);
    sxt_cache_entry_deinit(&((struct sxt_scratch *)scratch)->file);
}

sxt_attr sxt_writer_numbered(struct sxt_history_writer *writer, sxt_attr parent, int64_t number)
{
    char digits[SXT_DIGITS_ROOM];
    return sxt_writer_attr(writer, parent,
                           (struct sxt_str){digits, (size_t)(sxt_put_i64(digits, number) - digits)});
}
