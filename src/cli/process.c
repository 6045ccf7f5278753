#include "cli/process.h"

#include <malloc.h>
#include <sys/resource.h>
#include <time.h>

#include "cli/terminal.h"

void set_up_process(void)
{
    terminal_handle_signals();
    tzset();
#ifdef M_MMAP_THRESHOLD
    // Left alone, glibc raises this, and then clears large sparse tables in full and keeps what is freed.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    // Each host keeps its history and its graph open, and the usual soft limit is 1,024 files.
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

enum status status_of_answer(const struct sxt_request *request, bool saw_damage)
{
    return sxt_request_check_failed(request) ? CHECK_FAILED : saw_damage ? DAMAGED : DONE;
}

enum status describe_failure(const struct sxt_error *err, const struct sxt_analysis *analysis,
                             struct sxt_text *out)
{
    sxt_error_describe(err, out);
    if (err->code == SXT_E_USAGE && !err->hint && !strchr(err->message, '\n'))
        sxt_text_printf(out, "\n  see 'sextant %s%s--help'", analysis ? analysis->name : "",
                        analysis ? " " : "");
    return err->code == SXT_E_USAGE ? WRONG_USAGE : NO_ANSWER;
}

static struct sxt_error *discard(void *context, const char *bytes, size_t length)
{
    (void)context, (void)bytes, (void)length;
    return NULL;
}

const struct sxt_output nowhere = {.write = discard};
