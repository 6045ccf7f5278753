#include "record/readiness.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/value.h"

#define FIRST_PID_NAMESPACE "pid:[4026531836]" // The kernel's PROC_PID_INIT_INO.

// By the words of ID and ID_LIKE in os-release. The first that fits is taken.
static const struct distribution {
    const char *id, *install, *packages[2];
} distributions[] = {
    {"ubuntu", "apt install", {"linux-tools-$(uname -r)", "lttng-tools lttng-modules-dkms"}},
    {"debian", "apt install", {"linux-perf", "lttng-tools lttng-modules-dkms"}},
    {"fedora", "dnf install", {"perf", "lttng-tools"}},
    {"rhel", "dnf install", {"perf", "lttng-tools"}},
    {"suse", "zypper install", {"perf", "lttng-tools lttng-modules"}},
    {"arch", "pacman -S", {"perf"}},
    {"alpine", "apk add", {"perf", "lttng-tools"}},
};

static const char *const programs[] = {"perf", "lttng"};

static const char *below(const struct sxt_recorded_machine *machine, const char *path, char whole[PATH_MAX])
{
    snprintf(whole, PATH_MAX, "%s%s", machine->root, path);
    return whole;
}

static bool has(const struct sxt_recorded_machine *machine, const char *path)
{
    return access(below(machine, path, (char[PATH_MAX]){0}), F_OK) == 0;
}

static bool is_like(const struct sxt_recorded_machine *machine, const char *id)
{
    char text[4096] = {0}, *rest = text;
    sxt_read_head(below(machine, "/etc/os-release", (char[PATH_MAX]){0}), text, sizeof(text) - 1);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *key = strsep(&line, "=");
        while (line && (sxt_is(key, "ID") || sxt_is(key, "ID_LIKE"))) {
            if (sxt_is(strsep(&line, " \"'"), id))
                return true;
        }
    }
    return false;
}

struct sxt_error *sxt_advise_installing(struct sxt_error *err, const struct sxt_recorded_machine *machine,
                                        enum sxt_record_tool tool)
{
    SXT_EACH_OF(known, distributions, SXT_COUNT(distributions)) {
        if (known->packages[tool] && is_like(machine, known->id))
            return sxt_error_hint(err, "install it with: sudo %s %s", known->install, known->packages[tool]);
    }
    return sxt_error_hint(err, "install your distribution's %s",
                          tool == SXT_TOOL_PERF ? "package of perf" : "lttng-tools and lttng-modules");
}

static bool is_installed(const struct sxt_recorded_machine *machine, const char *program)
{
    const char *folder = machine->search_path;
    for (size_t length; *folder; folder += length + !!folder[length]) {
        char path[PATH_MAX];
        length = strcspn(folder, ":");
        snprintf(path, sizeof(path), "%s%.*s/%s", machine->root, (int)length, folder, program);
        if (length && access(path, X_OK) == 0)
            return true;
    }
    return false;
}

const char *sxt_events_folder(const struct sxt_recorded_machine *machine)
{
    static const char *const places[] = {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"};
    return has(machine, places[0]) ? places[0] : has(machine, places[1]) ? places[1] : NULL;
}

bool sxt_kernel_is_at_least(const struct sxt_recorded_machine *machine, unsigned long major,
                            unsigned long minor)
{
    char *end;
    unsigned long own = strtoul(machine->release, &end, 10);
    return own != major ? own > major : *end == '.' && strtoul(end + 1, NULL, 10) >= minor;
}

// One that shares the host's processes and its tracefs can record.
static bool is_confined(const struct sxt_recorded_machine *machine)
{
    static const char *const marks[] = {"/.dockerenv", "/run/.containerenv", "/run/systemd/container"};
    char space[64] = {0};
    if (readlink(below(machine, "/proc/self/ns/pid", (char[PATH_MAX]){0}), space, sizeof(space) - 1) > 0 &&
        !sxt_is(space, FIRST_PID_NAMESPACE))
        return true;
    return !sxt_events_folder(machine) && SXT_ANY(i, SXT_COUNT(marks), has(machine, marks[i]));
}

struct sxt_error *sxt_check_readiness(const struct sxt_recorded_machine *machine, enum sxt_record_tool tool)
{
    if (is_confined(machine))
        return sxt_error_hint(
            sxt_fail(SXT_E_UNSUPPORTED, "this is a container, which cannot see the whole machine"),
            "record on the host, which takes in every container; or start this one with\n"
            "--privileged --pid=host --network=host -v /sys/kernel/tracing:/sys/kernel/tracing");
    if (!is_installed(machine, programs[tool]))
        return sxt_advise_installing(sxt_fail(SXT_E_NOT_FOUND, "%s is not installed%s", programs[tool],
                                              machine->user ? ", and recording needs root" : ""),
                                     machine, tool);
    if (machine->user != 0)
        return sxt_error_hint(sxt_fail(SXT_E_IO, "no permission: recording the whole machine needs root"),
                              "run it with sudo; the folder will be yours, and a command will run as you");
    if (tool == SXT_TOOL_PERF && !sxt_events_folder(machine))
        return sxt_error_hint(
            sxt_fail(SXT_E_NOT_FOUND, "the kernel's events cannot be listed: tracefs is not mounted"),
            "mount it with: sudo mount -t tracefs tracefs /sys/kernel/tracing");
    return NULL;
}
