// Which requests `why` finds slow, among those of a made-up source.
#include "explain/explain.h"
#include "request/described.h"
#include "support/testing.h"

static const struct batch {
    const char *label;
    unsigned count;
    sxt_ns latency;
} batches[] = {
    {"GET /export", 2000, 900}, // More than are kept of the slowest.
    {"GET /ping", 3000, 10},    {"GET /ping", 1, 50}, {"GET /rare", 2, 70}, {NULL, 1, 30},
};

static struct sxt_error *read_batches(struct sxt_service *service)
{
    SXT_TRY(sxt_service_begin(service));
    sxt_ns time = 0;
    for (const struct batch *batch = batches; batch < batches + SXT_COUNT(batches); batch++) {
        struct sxt_request_description description = {SXT_KIND_SOCKET, SXT_NONE, "web",
                                                      .label = batch->label};
        for (unsigned i = 0; i < batch->count; i++, time++)
            SXT_TRY(sxt_service_add_task(service, &description,
                                         (struct sxt_span){time, time + batch->latency}, SXT_REQUEST_ENDED));
    }
    return NULL;
}

static void a_request_is_compared_with_its_own_label_unless_that_is_rare(void **state)
{
    (void)state;
    const struct sxt_request_source source = {SXT_KIND_SOCKET, .read = read_batches};
    const struct sxt_query query = {&(struct sxt_set){0}, .span = SXT_ALL_TIME};
    struct sxt_service service = {&query, {.over = SXT_NS_MIN}, .source = &source};
    SXT_AUTO(sxt_explainer) struct sxt_explainer explainer = {.result.over = SXT_NS_MIN, .service = &service};
    assert_null(sxt_service_describe(&service, "request", "question", "answer"));
    assert_null(sxt_choose_requests(&explainer, 10));

    static const sxt_ns expected[][3] = {
        {70, 10, true}, {70, 10, true}, {50, 10, true}, {30, 10, true}, {900, 900, false}};
    assert_int_equal(explainer.result.slow_count, 4);
    assert_false(explainer.result.more_are_slow);
    for (size_t i = 0; i < SXT_COUNT(expected); i++) {
        const struct sxt_finding *finding = &explainer.result.findings.items[i];
        assert_int_equal(finding->latency, expected[i][0]);
        assert_int_equal(finding->median, expected[i][1]);
        assert_int_equal(finding->slow, expected[i][2]);
    }
    sxt_service_deinit(&service);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_is_compared_with_its_own_label_unless_that_is_rare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
