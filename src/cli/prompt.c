#include "cli/prompt.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "base/loader.h"

enum { REMEMBERED_LINES = 1000 };

static const struct sxt_library libedit = {
    {"libedit.so.2", "libedit.so.0"}, "libedit, which edits lines", "libedit2"};

void prompt_init(struct prompt *prompt)
{
    *prompt = (struct prompt){.is_terminal = isatty(STDIN_FILENO)};
    if (!prompt->is_terminal || !isatty(STDOUT_FILENO))
        return;
    struct prompt editing = *prompt;
    int (*load)(const char *) = NULL;
    void (*limit)(int) = NULL;
    const struct sxt_import imports[] = {
        {"readline", &editing.edit}, {"add_history", &editing.remember}, {"write_history", &editing.save},
        {"read_history", &load},     {"stifle_history", &limit},
    };
    // Without it, lines are read plainly.
    SXT_AUTO(sxt_error) struct sxt_error *absent = sxt_library_load(&libedit, imports, SXT_COUNT(imports));
    if (absent)
        return;
    *prompt = editing;
    (void)setlocale(LC_CTYPE, "");
    const char *home = getenv("HOME");
    if (home && *home)
        sxt_text_printf(&prompt->history_file, "%s/.sextant_history", home);
    if (!prompt->history_file.length || prompt->history_file.failed) {
        prompt->save = NULL;
        return;
    }
    limit(REMEMBERED_LINES);
    load(sxt_text_string(&prompt->history_file));
}

char *prompt_read(struct prompt *prompt, const char *label)
{
    if (prompt->edit) {
        char *line = prompt->edit(label);
        if (line && *line)
            prompt->remember(line);
        if (line && *line && prompt->save)
            prompt->save(sxt_text_string(&prompt->history_file));
        return line;
    }
    if (prompt->is_terminal)
        (void)fputs(label, stderr);
    SXT_AUTO_FREE char *line = NULL;
    size_t room = 0;
    ssize_t length = getline(&line, &room, stdin);
    if (length <= 0)
        return NULL;
    if (line[length - 1] == '\n')
        line[length - 1] = '\0';
    return SXT_TAKE(line);
}
