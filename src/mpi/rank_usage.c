#include "mpi/rank_usage.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/file.h"
#include "cli/terminal.h"

// Linux's count of the bytes that the process has read, from any file; 0 if it keeps none.
static uint64_t bytes_read(void)
{
    static const char label[] = "rchar: ";
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_destroy(sxt_read_file("/proc/self/io", 1 << 12, &text));
    const char *line = strstr(sxt_text_string(&text), label);
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static const char *setting(void)
{
    const char *value = getenv("SEXTANT_MPI_WORK");
    return value && *value ? value : "0";
}

struct sxt_error *rank_usage_check_setting(void)
{
    return strcmp(setting(), "0") == 0 || strcmp(setting(), "1") == 0
               ? NULL
               : sxt_fail(SXT_E_USAGE, "SEXTANT_MPI_WORK is '%s', not 0 or 1", setting());
}

struct sxt_error *rank_usage_report(struct ranks *ranks)
{
    uint64_t sent = ranks->bytes_sent;
    bool wanted = sxt_team_leads(&ranks->team) && strcmp(setting(), "1") == 0;
    SXT_TRY(sxt_team_any(&ranks->team, &wanted));
    if (!wanted)
        return NULL;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    SXT_AUTO(sxt_text) struct sxt_text lines = {0};
    sxt_text_printf(
        &lines, "\n  %s: read %" PRIu64 " bytes, sent %" PRIu64 " bytes, CPU %.3f s, peak %ld KiB",
        ranks->name, bytes_read(), sent, seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss);
    SXT_TRY(sxt_team_gather_all(&ranks->team, &lines));
    if (sxt_team_leads(&ranks->team))
        terminal_say("work", sxt_text_string(&lines));
    return NULL;
}
