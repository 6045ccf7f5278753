#include "cli/prompt.h"

#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

enum { REMEMBERED_LINES = 1000 };

static void load_history(struct prompt *prompt, void *library)
{
    int (*load)(const char *) = dlsym(library, "read_history");
    void (*limit)(int) = dlsym(library, "stifle_history");
    const char *home = getenv("HOME");
    if (!load || !limit || !home || !*home)
        return;
    sxt_text_printf(&prompt->history_file, "%s/.sextant_history", home);
    limit(REMEMBERED_LINES);
    load(sxt_text_string(&prompt->history_file));
    prompt->save = prompt->history_file.failed ? NULL : dlsym(library, "write_history");
}

void prompt_init(struct prompt *prompt)
{
    *prompt = (struct prompt){.is_terminal = isatty(STDIN_FILENO)};
    if (!prompt->is_terminal || !isatty(STDOUT_FILENO))
        return;
    void *library = dlopen("libedit.so.2", RTLD_NOW);
    if (!library && !(library = dlopen("libedit.so.0", RTLD_NOW)))
        return;
    (void)setlocale(LC_CTYPE, "");
    prompt->edit = dlsym(library, "readline");
    prompt->remember = dlsym(library, "add_history");
    load_history(prompt, library);
}

void prompt_deinit(struct prompt *prompt)
{
    sxt_text_deinit(&prompt->history_file);
}

char *prompt_read(struct prompt *prompt, const char *label)
{
    if (prompt->edit) {
        char *line = prompt->edit(label);
        if (line && *line && prompt->remember)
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
