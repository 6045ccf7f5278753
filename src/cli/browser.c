#include "cli/browser.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/terminal.h"

static const char *choose_program(void)
{
    const char *chosen = getenv("BROWSER");
    if (chosen && *chosen)
        return chosen;
    // Without a desktop, xdg-open would take over the terminal with a browser that cannot show the page.
    return getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
}

// It gets a session of its own, so that Ctrl-C leaves the user's other tabs alone.
static int start_apart(const char *program, const char *address)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);
    int failure = 0;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !failure; fd++)
        failure = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    pid_t child;
    char *words[] = {(char *)program, (char *)address, NULL};
    if (!failure)
        failure = posix_spawnp(&child, program, &files, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

void browser_open(const char *address)
{
    const char *program = choose_program();
    if (!program)
        return;
    signal(SIGCHLD, SIG_IGN); // Nobody waits for it.
    int failure = start_apart(program, address);
    if (!failure)
        return;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_printf(&text, "cannot start %s: %s; open the address yourself", program, strerror(failure));
    terminal_tell(SXT_WARNING, sxt_text_string(&text));
}
