#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "kernel/profile.h"

enum { CANNOT_RUN = 127, MOST_SAID = 2048, WAIT_STEP_MS = 20, COMMAND_PATIENCE = 10 };

void sxt_words_deinit(struct sxt_words *words)
{
    free(words->list.items);
    sxt_arena_deinit(&words->arena);
}

struct sxt_error *sxt_words_add(struct sxt_words *words, const char *format, ...)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(&text, format, arguments);
    va_end(arguments);
    const char *word = SXT_TRY_ALLOC(sxt_arena_string(&words->arena, SXT_TRY_STRING(&text)));
    SXT_TRY(SXT_RESERVE(&words->list, words->list.count + 2));
    words->list.items[words->list.count++] = word;
    words->list.items[words->list.count] = NULL;
    return NULL;
}

struct sxt_error *sxt_words_split(struct sxt_words *words, const char *text)
{
    for (size_t length; (length = strcspn(text += strspn(text, " "), " ")); text += length) {
        int quoted = *text == '\'';
        SXT_TRY(sxt_words_add(words, "%.*s", (int)length - 2 * quoted, text + quoted));
    }
    return NULL;
}

// What the program ignores for itself would otherwise stay ignored.
static void restore_signals(void)
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

static bool set_up_tool(const int fds[SXT_CHILD_FDS], int on_our_death, pid_t parent)
{
    restore_signals();
    umask(077);
    int moved[SXT_CHILD_FDS], null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int i = 0; i < SXT_CHILD_FDS; i++)
        moved[i] = fcntl(fds[i] < 0 ? null : fds[i], F_DUPFD_CLOEXEC, SXT_CHILD_FDS);
    for (int i = 0; i < SXT_CHILD_FDS; i++) {
        if (dup2(moved[i], i) < 0)
            return false;
    }
    return setsid() >= 0 &&
           (!on_our_death || (prctl(PR_SET_PDEATHSIG, on_our_death) == 0 && getppid() == parent));
}

struct sxt_error *sxt_tool_start(const char *const *words, const int fds[SXT_CHILD_FDS], int on_our_death,
                                 pid_t *ret)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return sxt_fail_errno(words[0], "start");
    if (pid == 0) {
        if (set_up_tool(fds, on_our_death, parent))
            execvp(words[0], (char *const *)words);
        _exit(CANNOT_RUN);
    }
    *ret = pid;
    return NULL;
}

void sxt_tool_said(int fd, struct sxt_text *out)
{
    char text[MOST_SAID];
    off_t end = lseek(fd, 0, SEEK_END);
    ssize_t got = pread(fd, text, sizeof(text), end > MOST_SAID ? end - MOST_SAID : 0);
    while (got > 0 && text[got - 1] == '\n')
        got--;
    sxt_text_append(out, text, (size_t)SXT_MAX(got, 0));
}

struct sxt_error *sxt_tool_run(const char *const *words, struct sxt_text *said)
{
    SXT_AUTO(sxt_fd) int log = memfd_create("said", MFD_CLOEXEC);
    if (log < 0)
        return sxt_fail_errno(words[0], "start");
    pid_t pid = 0;
    int status = -1;
    SXT_TRY(sxt_tool_start(words, (int[]){-1, log, log, -1, -1}, SIGTERM, &pid));
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    SXT_AUTO(sxt_text) struct sxt_text own = {0};
    said = said ? said : &own;
    sxt_tool_said(log, said);
    return status ? sxt_fail(SXT_E_IO, "%s failed, and said:\n%s", words[0], sxt_text_string(said)) : NULL;
}

bool sxt_child_ended(pid_t *pid, int *status)
{
    if (*pid && waitpid(*pid, status, WNOHANG) != 0)
        *pid = 0;
    return !*pid;
}

void sxt_child_end(pid_t *pid, int signal_number, int seconds, int *status)
{
    for (int waited = 0; !sxt_child_ended(pid, status); waited += WAIT_STEP_MS) {
        if (!waited || waited >= seconds * 1000)
            kill(*pid, waited ? SIGKILL : signal_number);
        poll(NULL, 0, WAIT_STEP_MS);
    }
}

// All that is looked up before the fork.
struct command_user {
    struct sxt_user ids;
    gid_t *groups;
    int group_count;
    struct sxt_words environment;
};

static void command_user_cleanup(struct command_user *user)
{
    free(user->groups);
    sxt_words_deinit(&user->environment);
}

static struct sxt_error *look_up(struct command_user *user)
{
    static const char *const personal[] = {"HOME=", "USER=", "LOGNAME="};
    char buffer[1 << 14];
    struct passwd entry, *found = NULL;
    user->groups = SXT_TRY_ALLOC(calloc(NGROUPS_MAX, sizeof(gid_t)));
    if (user->ids.uid != geteuid())
        getpwuid_r(user->ids.uid, &entry, buffer, sizeof(buffer), &found);
    if (found) {
        user->group_count = NGROUPS_MAX;
        if (getgrouplist(found->pw_name, user->ids.gid, user->groups, &user->group_count) < 0)
            user->group_count = 0;
        for (size_t i = 0; i < SXT_COUNT(personal); i++)
            SXT_TRY(
                sxt_words_add(&user->environment, "%s%s", personal[i], i ? found->pw_name : found->pw_dir));
    }
    for (char **variable = environ; *variable; variable++) {
        if (!found || !SXT_ANY(i, SXT_COUNT(personal), sxt_str_starts(sxt_str(*variable), personal[i])))
            SXT_TRY(sxt_words_add(&user->environment, "%s", *variable));
    }
    return NULL;
}

// It says when it has its name, waits for a byte, and sends errno if it cannot execute.
__attribute__((noreturn)) static void be_command(int line, const char *const *words,
                                                 const struct command_user *user)
{
    restore_signals();
    prctl(PR_SET_NAME, sxt_perf_profile.launcher);
    char byte = 0;
    if (write(line, &byte, 1) != 1 || read(line, &byte, 1) != 1)
        _exit(CANNOT_RUN);
    if (user->ids.uid == geteuid() || (setgroups((size_t)user->group_count, user->groups) == 0 &&
                                       setgid(user->ids.gid) == 0 && setuid(user->ids.uid) == 0))
        execvpe(words[0], (char *const *)words, (char *const *)user->environment.list.items);
    send(line, &(int){errno}, sizeof(int), MSG_NOSIGNAL);
    _exit(CANNOT_RUN);
}

struct sxt_error *sxt_command_hold(struct sxt_held_command *command, const char *const *words,
                                   struct sxt_user owner)
{
    SXT_AUTO(command_user) struct command_user user = {.ids = owner};
    SXT_TRY(look_up(&user));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return sxt_fail_errno(words[0], "start");
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        be_command(ends[1], words, &user);
    }
    struct sxt_error *err = pid < 0 ? sxt_fail_errno(words[0], "start") : NULL;
    close(ends[1]);
    *command = (struct sxt_held_command){SXT_MAX(pid, 0), ends[0], true};
    recv(command->line, &(char){0}, 1, 0);
    return err;
}

struct sxt_error *sxt_command_release(struct sxt_held_command *command, const char *name)
{
    SXT_AUTO(sxt_fd) int line = command->line;
    command->held = false;
    int reason;
    if (send(line, "", 1, MSG_NOSIGNAL) != 1 ||
        recv(line, &reason, sizeof(reason), MSG_WAITALL) != sizeof(reason))
        return NULL;
    errno = reason;
    return sxt_fail_errno(name, "run");
}

void sxt_command_end(struct sxt_held_command *command, int *status)
{
    if (command->held)
        close(command->line);
    command->held = false;
    sxt_child_end(&command->pid, SIGTERM, COMMAND_PATIENCE, status);
}
