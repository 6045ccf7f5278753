// The five slowest messages between two events: slowest FROM TO KEY TRACE...
//
//     cc slowest.c $(pkg-config --cflags --libs sextant) -o slowest
//     ./slowest app:request_begin app:request_end id demo/three-tier-small.tar.xz
#include <inttypes.h>
#include <sextant/sextant.h>
#include <stdio.h>

static int print_pair(void *out, const sextant_row *row)
{
    size_t length;
    const char *host = sextant_value_text(sextant_row_get(row, "from_host"), &length);
    return fprintf(out, "%" PRId64 " ns, from %.*s at %" PRId64 "\n",
                   sextant_value_int(sextant_row_get(row, "latency")), (int)length, host,
                   sextant_value_int(sextant_row_get(row, "start"))) < 0;
}

int main(int argc, const char **argv)
{
    if (argc < 5) {
        (void)fputs("usage: slowest FROM TO KEY TRACE...\n", stderr);
        return 2;
    }
    const char *options[] = {"from", argv[1], "to",    argv[2], "key", argv[3],
                             "top",  "5",     "table", "worst", NULL};

    sextant_traces *traces = NULL;
    sextant_error *error = sextant_traces_open(argv + 4, NULL, NULL, NULL, &traces);
    if (!error)
        error = sextant_run(traces, "latency", options, print_pair, stdout);
    sextant_traces_close(traces);
    if (!error)
        return 0;
    (void)fprintf(stderr, "slowest: %s\n", sextant_error_message(error));
    sextant_error_free(error);
    return 1;
}
