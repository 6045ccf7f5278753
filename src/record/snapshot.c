#include "record/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "import/saved_state.h"
#include "record/binaries.h"

enum { CLOCK_READINGS = 16, CONTAINER_ID = 64, LINE_BYTES = PATH_MAX + 256, DEEPEST_CGROUP = 64 };

struct snapshot {
    const char *root;
    bool with_mappings;
    struct sxt_text *out;
    struct sxt_interner networks, files; // The namespaces that were listed; "DEVICE INODE" of those mapped.
    SXT_ARRAY(char *) build_ids;         // Of `files`.
    struct sxt_arena arena;
};

static void snapshot_cleanup(struct snapshot *snapshot)
{
    sxt_interner_deinit(&snapshot->networks);
    sxt_interner_deinit(&snapshot->files);
    free(snapshot->build_ids.items);
    sxt_arena_deinit(&snapshot->arena);
}

static void listing_cleanup(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

static void stream_cleanup(FILE **stream)
{
    if (*stream)
        (void)fclose(*stream);
}

static SXT_PRINTF(2, 3) const char *format_path(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        *path = '\0';
    va_end(arguments);
    return path;
}

// Each lasts to the end of its block.
#define PATH(...) format_path((char[PATH_MAX]){0}, __VA_ARGS__)
#define VALUE(...) read_value(PATH(__VA_ARGS__), (char[PATH_MAX]){0})
#define LINK(...) read_link(PATH(__VA_ARGS__), (char[PATH_MAX]){0})

// These two give "" for what cannot be read.
static char *read_value(const char *path, char text[PATH_MAX])
{
    size_t length = sxt_read_head(path, text, PATH_MAX - 1);
    text[length - (length && text[length - 1] == '\n')] = '\0';
    return text;
}

static char *read_link(const char *path, char text[PATH_MAX])
{
    ssize_t length = readlink(path, text, PATH_MAX - 1);
    text[SXT_MAX(length, 0)] = '\0';
    return text;
}

static const char *next_name(DIR *listing)
{
    const struct dirent *entry = NULL;
    while (listing && (entry = readdir(listing)) && entry->d_name[0] == '.')
        continue;
    return entry ? entry->d_name : NULL;
}

// The fields end with NULL.
static void add_line(struct sxt_text *out, const char *kind, const char *const *fields)
{
    sxt_text_add(out, kind);
    for (; *fields; fields++)
        sxt_saved_state_add_field(out, *fields);
    sxt_text_char(out, '\n');
}

#define ADD_LINE(out, kind, ...) add_line(out, kind, (const char *[]){__VA_ARGS__, NULL})

// Splits at blanks. The last word takes the rest of the line, and those that are missing are empty.
static void split(char *line, const char **words, size_t count)
{
    line[strcspn(line, "\n")] = '\0';
    for (size_t i = 0; i < count; i++) {
        line = line ? line + strspn(line, " ") : NULL;
        words[i] = !line ? "" : i + 1 < count ? strsep(&line, " ") : line;
    }
}

void sxt_describe_machine(const char *root, struct sxt_text *out)
{
    sxt_text_printf(out, SXT_STATE_MAGIC "\t%d\n", SXT_STATE_VERSION);
    ADD_LINE(out, "host", VALUE("%s/proc/sys/kernel/hostname", root),
             VALUE("%s/proc/sys/kernel/osrelease", root), VALUE("%s/proc/sys/kernel/random/boot_id", root));
}

static sxt_ns read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SXT_SECOND + time.tv_nsec;
}

// Takes the reading of wall time that lay most closely between two of the other clock.
static void add_clocks(struct sxt_text *out)
{
    sxt_ns least = SXT_NS_MAX, own = 0, wall = 0;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        sxt_ns before = read_clock(CLOCK_MONOTONIC), real = read_clock(CLOCK_REALTIME);
        sxt_ns gap = read_clock(CLOCK_MONOTONIC) - before;
        if (gap < least) {
            least = gap;
            own = before + gap / 2;
            wall = real;
        }
    }
    sxt_text_printf(out, "snapshot\t%" PRId64 "\t%" PRId64 "\n", own, wall);
}

static void add_devices(const struct snapshot *snapshot)
{
    const char *root = snapshot->root;
    SXT_AUTO(listing) DIR *disks = opendir(PATH("%s/sys/class/block", root));
    SXT_AUTO(listing) DIR *links = opendir(PATH("%s/sys/class/net", root));
    for (const char *name; (name = next_name(disks));) {
        char *minor = VALUE("%s/sys/class/block/%s/dev", root, name);
        const char *major = strsep(&minor, ":");
        if (minor)
            ADD_LINE(snapshot->out, "disk", major, minor, name);
    }
    for (const char *name; (name = next_name(links));) {
        const char *index = VALUE("%s/sys/class/net/%s/ifindex", root, name);
        if (*index)
            ADD_LINE(snapshot->out, "interface", index, name);
    }
}

// Docker's file also holds the container's environment, of which nothing is kept.
static void add_containers(const struct snapshot *snapshot)
{
    static const char key[] = "\"Name\":\"/", suffix[] = ".log";
    const char *root = snapshot->root;
    SXT_AUTO(listing) DIR *docker = opendir(PATH("%s/var/lib/docker/containers", root));
    SXT_AUTO(listing) DIR *pods = opendir(PATH("%s/var/log/containers", root));
    for (const char *id; (id = next_name(docker));) {
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_error_destroy(
            sxt_read_file(PATH("%s/var/lib/docker/containers/%s/config.v2.json", root, id), 1 << 20, &text));
        const char *name = strstr(sxt_text_string(&text), key);
        if (name)
            ADD_LINE(snapshot->out, "container", id,
                     PATH("%.*s", (int)strcspn(name + strlen(key), "\""), name + strlen(key)));
    }
    for (const char *name; (name = next_name(pods));) { // POD_NAMESPACE_CONTAINER-ID.log
        int length = (int)strlen(name) - (int)strlen(suffix) - CONTAINER_ID - 1;
        if (length > 0 && name[length] == '-')
            ADD_LINE(snapshot->out, "container", PATH("%.*s", CONTAINER_ID, name + length + 1),
                     PATH("%.*s", length, name));
    }
}

// A cgroup's id is its inode. Version 1 has the quota in two files, where -1 stands for "max".
static void add_cgroups(const struct snapshot *snapshot, const char *top, const char *path, int depth)
{
    SXT_AUTO(listing) DIR *listing = opendir(PATH("%s%s", top, path));
    struct stat status;
    if (!listing || depth > DEEPEST_CGROUP || fstat(dirfd(listing), &status) != 0)
        return;
    const char *quota[2];
    char *both = VALUE("%s%s/cpu.max", top, path);
    split(both, quota, 2);
    const char *old_quota = VALUE("%s%s/cpu.cfs_quota_us", top, path),
               *old_period = VALUE("%s%s/cpu.cfs_period_us", top, path);
    ADD_LINE(snapshot->out, "cgroup", PATH("%ju", (uintmax_t)status.st_ino), *path ? path : "/",
             *both               ? quota[0]
             : *old_quota == '-' ? "max"
                                 : old_quota,
             *both ? quota[1] : old_period);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            add_cgroups(snapshot, top, PATH("%s/%s", path, entry->d_name), depth + 1);
    }
}

static void add_sockets(const struct snapshot *snapshot, const char *process, const char *network)
{
    static const char *const protocols[] = {"tcp", "tcp6", "udp", "udp6", "unix"};
    SXT_EACH_OF(protocol, protocols, SXT_COUNT(protocols)) {
        SXT_AUTO(stream) FILE *table = fopen(PATH("%s/net/%s", process, *protocol), "re");
        char line[LINE_BYTES];
        const char *words[11];
        bool local = sxt_is(*protocol, "unix");
        for (bool is_heading = true; table && fgets(line, sizeof(line), table); is_heading = false) {
            split(line, words, local ? 8 : 11);
            const char *inode = words[local ? 6 : 9];
            if (!is_heading && *inode && !sxt_is(inode, "0"))
                ADD_LINE(snapshot->out, "socket", network, inode, *protocol, words[local ? 5 : 3],
                         words[local ? 7 : 1], local ? "" : words[2]);
        }
    }
}

static struct sxt_error *add_mappings(struct snapshot *snapshot, const char *process, const char *pid)
{
    enum { RANGE, RIGHTS, OFFSET, DEVICE, INODE, FILE_NAME, WORDS };
    SXT_AUTO(stream) FILE *maps = fopen(PATH("%s/maps", process), "re");
    for (char line[LINE_BYTES]; maps && fgets(line, sizeof(line), maps);) {
        const char *words[WORDS];
        split(line, words, WORDS);
        char *dash;
        uint64_t begin = strtoull(words[RANGE], &dash, 16);
        if (*dash != '-' || !strchr(words[RIGHTS], 'x'))
            continue;
        uint64_t end = strtoull(dash + 1, NULL, 16);
        uint32_t file;
        SXT_TRY(sxt_intern(&snapshot->files, sxt_str(PATH("%s %s", words[DEVICE], words[INODE])), &file));
        if (file == snapshot->build_ids.count) {
            SXT_AUTO(sxt_text) struct sxt_text id = {0};
            sxt_add_build_id(PATH("%s/map_files/%" PRIx64 "-%" PRIx64, process, begin, end), &id);
            SXT_TRY(SXT_PUSH(&snapshot->build_ids,
                             SXT_TRY_ALLOC(sxt_arena_string(&snapshot->arena, SXT_TRY_STRING(&id)))));
        }
        sxt_text_printf(snapshot->out, "mapping\t%s\t%" PRIu64 "\t%" PRIu64 "\t%llu", pid, begin, end - begin,
                        strtoull(words[OFFSET], NULL, 16));
        ADD_LINE(snapshot->out, "", snapshot->build_ids.items[file],
                 *words[FILE_NAME] ? words[FILE_NAME] : "//anon");
    }
    return NULL;
}

// The CPU controller's, in either version.
static const char *cgroup_in(char *lines)
{
    const char *found = "";
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");
        if (line && strstr(PATH(",%s,", controllers), ",cpu,"))
            return line;
        found = line && sxt_is(number, "0") ? line : found;
    }
    return found;
}

static struct sxt_error *add_process(struct snapshot *snapshot, const char *pid)
{
    const char *process = PATH("%s/proc/%s", snapshot->root, pid), *network = LINK("%s/ns/net", process);
    char *after_name = strrchr(VALUE("%s/stat", process), ')');
    if (!after_name)
        return NULL;
    const char *stat[3];
    split(after_name + 1, stat, SXT_COUNT(stat));
    ADD_LINE(snapshot->out, "process", pid, stat[1], network, cgroup_in(VALUE("%s/cgroup", process)));
    SXT_AUTO(listing) DIR *threads = opendir(PATH("%s/task", process));
    SXT_AUTO(listing) DIR *descriptors = opendir(PATH("%s/fd", process));
    for (const char *tid; (tid = next_name(threads));) {
        const char *name = VALUE("%s/task/%s/comm", process, tid);
        if (*name)
            ADD_LINE(snapshot->out, "thread", pid, tid, name);
    }
    for (const char *fd; (fd = next_name(descriptors));) {
        const char *target = LINK("%s/fd/%s", process, fd);
        if (*target)
            ADD_LINE(snapshot->out, "fd", pid, fd, target);
    }
    size_t known = snapshot->networks.strings.count;
    SXT_TRY(sxt_intern(&snapshot->networks, sxt_str(network), &(uint32_t){0}));
    if (*network && snapshot->networks.strings.count > known)
        add_sockets(snapshot, process, network);
    return snapshot->with_mappings ? add_mappings(snapshot, process, pid) : NULL;
}

struct sxt_error *sxt_take_snapshot(const char *root, bool with_mappings, struct sxt_text *out)
{
    SXT_AUTO(snapshot) struct snapshot snapshot = {root, with_mappings, .out = out};
    add_clocks(out);
    add_devices(&snapshot);
    add_containers(&snapshot);
    bool unified = access(PATH("%s/sys/fs/cgroup/cgroup.controllers", root), F_OK) == 0;
    add_cgroups(&snapshot, PATH("%s/sys/fs/cgroup%s", root, unified ? "" : "/cpu"), "", 0);
    SXT_AUTO(listing) DIR *processes = opendir(PATH("%s/proc", root));
    for (const char *name; (name = next_name(processes));)
        SXT_TRY(*name >= '1' && *name <= '9' ? add_process(&snapshot, name) : NULL);
    return sxt_text_error(out);
}
