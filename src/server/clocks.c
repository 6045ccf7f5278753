// clocks: the pictures of `sync --plot`, drawn once and kept in memory.
#include "present/sync_plots.h"
#include "server/dataset.h"

static void deinit(void *plots)
{
    sxt_plot_list_deinit(plots);
}

// They go by the same messages as the viewer's clocks, even while those are shown raw.
static struct sxt_error *draw(struct sxt_timeline *timeline, void *result)
{
    const struct sxt_call *call = (struct sxt_call *)timeline;
    struct sxt_plot_list *plots = result;
    if (timeline->set->host_count < 2)
        return NULL;
    const struct sxt_dataset *dataset = call->dataset->corrected ? call->dataset->corrected : call->dataset;
    const struct sxt_question *implied = dataset->source.set->implied_messages;
    const struct sxt_clock_options options = {.messages =
                                                  implied ? *implied : dataset->source.clocks->messages,
                                              .reference = dataset->source.clocks->reference};
    struct sxt_query query = {.set = call->timeline.set,
                              .span = SXT_ALL_TIME,
                              .monitor = call->timeline.monitor,
                              .clock_options = &options};
    SXT_AUTO(sxt_sync) struct sxt_sync sync = {.query = &query};
    SXT_TRY(sxt_sync_read(&sync));
    SXT_TRY(sxt_sync_solve(&sync, SXT_FIT_HULL));
    SXT_TRY(sxt_sync_evaluate(&sync, &(struct sxt_rtts){0}, true));
    SXT_TRY(sxt_sync_draw(&sync, plots));
    for (size_t i = 0; i < plots->pictures.count; i++)
        SXT_TRY(sxt_text_error(&plots->pictures.items[i].svg));
    return NULL;
}

static struct sxt_error *put_picture(struct sxt_call *call, const struct sxt_plot_list *plots,
                                     const char *name)
{
    SXT_EACH(picture, &plots->pictures) {
        if (strcmp(picture->name.data, name) == 0) {
            call->out.length = 0;
            sxt_text_append(&call->out, picture->svg.data, picture->svg.length);
            call->content_type = "image/svg+xml";
            return NULL;
        }
    }
    return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "there is no such plot"),
                          "/api/clocks lists them; in an address, write each + of a name as %%2B");
}

static struct sxt_error *answer(struct sxt_call *call)
{
    static const struct sxt_cached_result pictures = {sizeof(struct sxt_plot_list), draw, deinit};
    const struct sxt_plot_list *plots = SXT_TRY_KEEP(&call->timeline, &pictures);
    const char *name = sxt_call_text(call, "plot");
    if (name)
        return put_picture(call, plots, name);
    sxt_put_open(&call->out, "plots", '[');
    for (size_t i = 0; i < plots->pictures.count; i++)
        sxt_put_string(&call->out, NULL, plots->pictures.items[i].name.data);
    sxt_put_close(&call->out, ']');
    return NULL;
}

const struct sxt_http_route sxt_clocks_route = {.name = "clocks", .needs = SXT_NEEDS_SET, .answer = answer};
