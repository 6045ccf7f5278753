#include "cli/process.h"

#include <limits.h>
#include <malloc.h>
#include <sys/resource.h>
#include <time.h>

#include "base/file.h"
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

// As in EST5EDT or <+03>-3: a name, and then an offset.
static bool is_zone_rule(const char *zone)
{
    size_t name = *zone == '<' ? strcspn(zone, ">") : strcspn(zone, "0123456789+-,/_ ");
    const char *offset = zone + name + (zone[name] == '>');
    offset += *offset == '+' || *offset == '-';
    return name >= 3 && *offset >= '0' && *offset <= '9';
}

struct sxt_error *check_time_zone(void)
{
    static const char *const always_right[] = {"", "UTC", "GMT", "Etc/UTC", "Etc/GMT", "/etc/localtime"};
    const char *zone = getenv("TZ"), *folder = getenv("TZDIR");
    zone = zone ? zone + (*zone == ':') : "";
    bool known =
        is_zone_rule(zone) || SXT_ANY(i, SXT_COUNT(always_right), strcmp(zone, always_right[i]) == 0);
    char path[PATH_MAX], head[4];
    folder = *zone == '/' ? "" : folder && *folder ? folder : "/usr/share/zoneinfo";
    (void)snprintf(path, sizeof(path), "%s/%s", folder, zone);
    if (known || (sxt_read_head(path, head, sizeof(head)) == sizeof(head) && memcmp(head, "TZif", 4) == 0))
        return NULL;
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "TZ is '%s', which is no time zone on this machine", zone),
                          "write a name such as Europe/Berlin, which needs the package tzdata, or UTC");
}

enum status status_of_answer(const struct sxt_invocation *invocation, bool saw_damage)
{
    return sxt_invocation_check_failed(invocation) ? CHECK_FAILED : saw_damage ? DAMAGED : DONE;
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
