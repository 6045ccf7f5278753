// clocks: the pictures of `sync --plot`, drawn once and kept in memory.
#include "analysis/sync/sync.h"
#include "server/dataset.h"

static void destroy(void *plots)
{
    sxt_plot_list_deinit(plots);
    free(plots);
}

static const char *setting(const struct sxt_settings *settings, const char *name)
{
    for (size_t i = settings->list.count; i--;)
        if (strcmp(settings->list.items[i].name, name) == 0)
            return settings->list.items[i].value;
    return NULL;
}

// They go by the same messages as the viewer's clocks, even while those are shown raw.
static struct sxt_error *draw(const struct sxt_call *call, struct sxt_plot_list *plots)
{
    const struct sxt_dataset *dataset = call->dataset->corrected ? call->dataset->corrected : call->dataset;
    SXT_AUTO(sxt_settings) struct sxt_settings settings = {0};
    SXT_TRY(sxt_dataset_settings(dataset, true, &settings));
    const struct sxt_clock_options options = {
        .messages = {setting(&settings, "sync-from"), setting(&settings, "sync-to"),
                     setting(&settings, "sync-key"), setting(&settings, "sync-to-key")},
        .reference = setting(&settings, "reference"),
    };
    struct sxt_query query = {
        .set = call->set, .span = SXT_ALL_TIME, .monitor = call->monitor, .clock_options = &options};
    SXT_TRY(sxt_sync_pictures(&query, plots));
    for (size_t i = 0; i < plots->pictures.count; i++)
        SXT_TRY(sxt_text_error(&plots->pictures.items[i].svg));
    return NULL;
}

static struct sxt_error *create(struct sxt_call *call, void **ret)
{
    struct sxt_plot_list *plots = calloc(1, sizeof(*plots));
    if (!plots)
        return sxt_no_memory();
    struct sxt_error *err = call->set->host_count > 1 ? draw(call, plots) : NULL;
    if (err)
        destroy(plots);
    else
        *ret = plots;
    return err;
}

// Without the ".svg".
static struct sxt_str name_of(const struct sxt_picture *picture)
{
    return (struct sxt_str){picture->name.data, picture->name.length - strlen(".svg")};
}

static struct sxt_error *put_picture(struct sxt_call *call, const struct sxt_plot_list *plots,
                                     const char *name)
{
    for (size_t i = 0; i < plots->pictures.count; i++) {
        const struct sxt_picture *picture = &plots->pictures.items[i];
        if (sxt_str_equal(name_of(picture), sxt_str(name))) {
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
    static const struct sxt_cached_result pictures = {create, destroy};
    void *kept;
    SXT_TRY(sxt_call_keep(call, &pictures, &kept));
    const struct sxt_plot_list *plots = kept;
    const char *name = sxt_call_text(call, "plot");
    if (name)
        return put_picture(call, plots, name);
    sxt_put_open(&call->out, NULL, '{');
    sxt_put_open(&call->out, "plots", '[');
    for (size_t i = 0; i < plots->pictures.count; i++)
        sxt_put_str(&call->out, NULL, name_of(&plots->pictures.items[i]));
    sxt_put_close(&call->out, ']');
    sxt_put_close(&call->out, '}');
    return NULL;
}

const struct sxt_route sxt_clocks_route = {.name = "clocks", .needs = SXT_NEEDS_SET, .answer = answer};
