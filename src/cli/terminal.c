#include "cli/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/file.h"
#include "base/lock.h"
#include "table/human.h"

enum {
    TICK_NS = 100000000,
    QUIET_TICKS = 4, // Progress appears after this long without other output.
    BAR_WIDTH = 24,
    DEFAULT_WIDTH = 80,
};

static const char ERASE_LINE[] = "\r\033[K", PLAIN[] = "\033[0m";
static const char CLEANING_UP[] = "sextant (cleaning up)"; // In place of the program's name.

// There is one terminal, and a signal handler has to reach it.
static struct {
    pthread_mutex_t lock; // Held while writing to the terminal, and guards the members that are not atomic.
    pthread_cond_t wake;
    pthread_t thread;
    bool running, stopping;
    unsigned quiet_ticks;
    bool mid_line;             // Standard output has left the cursor after some text.
    bool stdout_shares_screen; // It is a terminal, or a pipe to something that may write on one.
    atomic_bool progress_shown, stdout_has_colour;
    _Atomic(struct sxt_monitor *) to_cancel;
} screen = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

// If standard error fails there is nobody to tell. Safe in a signal handler.
static void write_anyway(int fd, const char *bytes, size_t length)
{
    for (ssize_t done; length && (done = write(fd, bytes, length)) > 0; length -= (size_t)done)
        bytes += done;
}

static void erase_progress(void)
{
    if (atomic_exchange(&screen.progress_shown, false))
        write_anyway(STDERR_FILENO, ERASE_LINE, sizeof(ERASE_LINE) - 1);
}

static bool is_set(const char *value)
{
    return value && *value;
}

static bool takes_escapes(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

static bool takes_colour(int fd)
{
    return takes_escapes(fd) && !is_set(getenv("NO_COLOR"));
}

// Terminals are UTF-8 unless the locale says otherwise.
static bool takes_unicode(int fd)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < SXT_COUNT(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (is_set(locale))
            return takes_escapes(fd) && (strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8"));
    }
    return takes_escapes(fd);
}

static unsigned width_of(int fd)
{
    struct winsize size;
    if (!isatty(fd))
        return 0;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

static struct sxt_error *write_stdout(void *context, const char *bytes, size_t length)
{
    (void)context;
    if (!screen.stdout_shares_screen)
        return sxt_write_all(STDOUT_FILENO, "standard output", bytes, length);
    SXT_LOCK(&screen.lock);
    erase_progress();
    screen.quiet_ticks = 0;
    // Behind a pipe, a pager may own the screen from now on.
    screen.mid_line = !isatty(STDOUT_FILENO) || (length && bytes[length - 1] != '\n');
    return sxt_write_all(STDOUT_FILENO, "standard output", bytes, length);
}

struct sxt_output terminal_output(void)
{
    struct stat status;
    screen.stdout_shares_screen =
        isatty(STDOUT_FILENO) ||
        (fstat(STDOUT_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
    screen.stdout_has_colour = takes_colour(STDOUT_FILENO);
    return (struct sxt_output){
        .write = write_stdout,
        .width = width_of(STDOUT_FILENO),
        .colour = screen.stdout_has_colour,
        .unicode = takes_unicode(STDOUT_FILENO),
    };
}

void terminal_say(const char *label, const char *text)
{
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    sxt_text_add(&line, "sextant: ");
    if (label)
        sxt_text_printf(&line, takes_colour(STDERR_FILENO) ? "\033[1;33m%s:\033[0m " : "%s: ", label);
    sxt_printable_lines(&line, text);
    sxt_text_char(&line, '\n');
    struct sxt_str bytes =
        line.failed ? sxt_str("sextant: out of memory\n") : (struct sxt_str){line.data, line.length};

    SXT_LOCK(&screen.lock);
    erase_progress();
    write_anyway(STDERR_FILENO, bytes.data, bytes.length);
}

void terminal_tell(enum sxt_severity severity, const char *text)
{
    static const char *const labels[] = {[SXT_WARNING] = "warning", [SXT_DAMAGE] = "warning: damaged input"};
    terminal_say(labels[severity], text);
}

static void describe_progress(const char *phase, uint64_t done, uint64_t total, struct sxt_text *out)
{
    sxt_text_add(out, phase);
    if (!total) {
        sxt_text_add(out, "...");
        return;
    }
    double share = done < total ? (double)done / (double)total : 1;
    bool unicode = takes_unicode(STDERR_FILENO);
    sxt_text_printf(out, " %3d%% ", (int)(share * 100));
    for (int i = 0; i < BAR_WIDTH; i++) {
        bool filled = i < (int)(share * BAR_WIDTH);
        sxt_text_add(out, unicode ? (filled ? "█" : "░") : (filled ? "#" : "."));
    }
}

static void draw_progress(struct sxt_monitor *monitor)
{
    const char *phase = monitor->phase;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!phase || screen.mid_line || (foreground > 0 && foreground != getpgrp()))
        return;
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    sxt_text_char(&line, '\r');
    describe_progress(phase, monitor->done, monitor->total, &line);
    // A line that wrapped could not be erased.
    line.length = sxt_display_fit((struct sxt_str){line.data, line.length}, width_of(STDERR_FILENO));
    sxt_text_add(&line, "\033[K");
    screen.progress_shown = true;
    write_anyway(STDERR_FILENO, line.data, line.length);
}

static void *follow_progress(void *monitor)
{
    SXT_LOCK(&screen.lock);
    while (!screen.stopping) {
        if (screen.quiet_ticks++ >= QUIET_TICKS)
            draw_progress(monitor);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + TICK_NS) / SXT_SECOND;
        until.tv_nsec = (until.tv_nsec + TICK_NS) % SXT_SECOND;
        pthread_cond_timedwait(&screen.wake, &screen.lock, &until);
    }
    erase_progress();
    return NULL;
}

void terminal_start_progress(struct sxt_monitor *monitor)
{
    screen.running =
        takes_escapes(STDERR_FILENO) && pthread_create(&screen.thread, NULL, follow_progress, monitor) == 0;
}

void terminal_stop_progress(void)
{
    if (!screen.running)
        return;
    pthread_mutex_lock(&screen.lock);
    screen.stopping = true;
    pthread_cond_signal(&screen.wake);
    pthread_mutex_unlock(&screen.lock);
    pthread_join(screen.thread, NULL);
    screen.running = screen.stopping = false;
}

static const int endings[] = {SIGINT, SIGTERM, SIGHUP};

static bool is_ignored(int signal_number)
{
    struct sigaction action;
    return sigaction(signal_number, NULL, &action) != 0 || action.sa_handler == SIG_IGN;
}

// Temporary files cannot be removed while other threads make more. Starting afresh stops those and drops the
// locks, and the signal waits meanwhile. The process then dies of it, which tells a shell to stop its loop
// too.
static void clean_up_and_die(int signal_number)
{
    erase_progress();
    if (screen.stdout_has_colour)
        write_anyway(STDOUT_FILENO, PLAIN, sizeof(PLAIN) - 1);
    raise(signal_number);
    execve("/proc/self/exe", (char *[]){(char *)CLEANING_UP, NULL}, environ);
    signal(signal_number, SIG_DFL);
}

void terminal_finish_dying(const char *program)
{
    if (!program || strcmp(program, CLEANING_UP) != 0)
        return;
    sxt_cache_remove_abandoned();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    _exit(EXIT_FAILURE);
}

void terminal_endings(sigset_t *ret)
{
    sigemptyset(ret);
    for (size_t i = 0; i < SXT_COUNT(endings); i++) {
        if (endings[i] != SIGHUP || !is_ignored(SIGHUP))
            sigaddset(ret, endings[i]);
    }
}

void terminal_handle_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct sigaction action = {.sa_handler = clean_up_and_die};
    terminal_endings(&action.sa_mask);
    for (size_t i = 0; i < SXT_COUNT(endings); i++) {
        if (!is_ignored(endings[i]))
            sigaction(endings[i], &action, NULL);
    }
}

static void cancel(int signal_number)
{
    (void)signal_number;
    struct sxt_monitor *monitor = screen.to_cancel;
    if (monitor)
        monitor->cancelled = true;
}

void terminal_cancel_on_signal(struct sxt_monitor *monitor, bool only_ctrl_c)
{
    screen.to_cancel = monitor;
    sigset_t chosen;
    terminal_endings(&chosen);
    for (size_t i = 0; monitor && i < SXT_COUNT(endings); i++) {
        if (only_ctrl_c ? endings[i] == SIGINT : sigismember(&chosen, endings[i]))
            sigaction(endings[i], &(struct sigaction){.sa_handler = cancel, .sa_flags = SA_RESTART}, NULL);
    }
}
