// child.h: starts other programs.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "record/folder.h"

// A command line being put together. A zeroed one is empty.
struct sxt_words {
    SXT_ARRAY(const char *) list; // A NULL follows the last.
    struct sxt_arena arena;
};

void sxt_words_deinit(struct sxt_words *words);
SXT_DEFINE_AUTO_VALUE(sxt_words)

SXT_MUST_USE SXT_PRINTF(2, 3) struct sxt_error *sxt_words_add(struct sxt_words *words, const char *format,
                                                              ...);
// Splits at blanks, and drops the quotes around a word.
SXT_MUST_USE struct sxt_error *sxt_words_split(struct sxt_words *words, const char *text);

enum { SXT_CHILD_FDS = 5 };

// Starts a tool, out of reach of the terminal's signals. `fds` become its first descriptors; -1 gives
// /dev/null. It gets `on_our_death`, unless that is 0, when the calling thread ends.
SXT_MUST_USE struct sxt_error *sxt_tool_start(const char *const *words, const int fds[SXT_CHILD_FDS],
                                              int on_our_death, pid_t *ret);
// Runs one to its end. If it fails, the error has what it said; so has `said` in any case, unless it is NULL.
SXT_MUST_USE struct sxt_error *sxt_tool_run(const char *const *words, struct sxt_text *said);
// Appends the end of what a tool wrote to `fd`.
void sxt_tool_said(int fd, struct sxt_text *out);

// Whether the child has ended; then *pid becomes 0. `status` may be NULL.
bool sxt_child_ended(pid_t *pid, int *status);
// Sends the signal, and waits; after `seconds` it sends SIGKILL. Accepts a *pid of 0.
void sxt_child_end(pid_t *pid, int signal_number, int seconds, int *status);

// The user's command. It is forked before the recording and let go during it, as perf does with its own, so
// that the analyses know it.
struct sxt_held_command {
    pid_t pid;
    int line; // A socket to it, while `held`.
    bool held;
};

SXT_MUST_USE struct sxt_error *sxt_command_hold(struct sxt_held_command *command, const char *const *words,
                                                struct sxt_user user);
SXT_MUST_USE struct sxt_error *sxt_command_release(struct sxt_held_command *command, const char *name);
// Ends it, if it has not ended.
void sxt_command_end(struct sxt_held_command *command, int *status);
