// prompt.h: lines from standard input. On a terminal they can be edited and recalled, if libedit is there;
// it is loaded only then, so that no other command pays for it.
#pragma once

#include "base/text.h"

struct prompt {
    bool is_terminal;
    char *(*edit)(const char *label);
    int (*remember)(const char *line);
    int (*save)(const char *file);
    struct sxt_text history_file;
};

void prompt_init(struct prompt *prompt);
SXT_DEFINE_AUTO_MEMBER(prompt, history_file, sxt_text_deinit)

// A line without its end, from malloc; or NULL when there are no more.
char *prompt_read(struct prompt *prompt, const char *label);
