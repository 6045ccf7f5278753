#include "cli/manual/manual.h"

#include "cli/commands.h"

enum form { MAN = 1, BASH, ZSH, NAMES };

struct manual_args {
    int form;
    const char *command;
};

static struct sxt_error *run(struct sxt_query *query, const void *given)
{
    const struct manual_args *args = given;
    if (query->file)
        return sxt_fail(SXT_E_USAGE, "manual takes no file: it writes to standard output");
    if (args->command && args->form != MAN)
        return sxt_fail(SXT_E_USAGE, "--command only goes with --as man");
    const struct sxt_analysis *command = NULL;
    SXT_TRY(args->command ? command_find(args->command, &manual_command, &command) : NULL);

    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (args->form == MAN)
        manual_page(command, &text);
    else if (args->form == BASH)
        manual_bash(&text);
    else if (args->form == ZSH)
        manual_zsh(&text);
    for (size_t i = 0; args->form == NAMES && command_at(i); i++)
        sxt_text_printf(&text, "%s\n", command_at(i)->name);
    SXT_TRY(sxt_text_error(&text));
    return sxt_report_write(query->report, text.data, text.length);
}

static const struct sxt_option options[] = {
    {"as", SXT_OPTION_CHOICE, offsetof(struct manual_args, form), "man|bash|zsh|names",
     "a man page, a shell's completion, or the names of the commands", "man", 0},
    {"command", SXT_OPTION_TEXT, offsetof(struct manual_args, command), "NAME",
     "the man page of this command, not of the program", NULL, 0},
    {0},
};

const struct sxt_analysis manual_command = {
    .name = "manual",
    .summary = "write a man page or a shell's completion",
    .description = "Writes a man page or a shell's completion to standard output, as `make install` does.",
    .examples = "sextant manual --command why | man -l -\n"
                "source <(sextant manual --as bash)",
    .options = options,
    .args_size = sizeof(struct manual_args),
    .records = true, // It reads no trace, and so has no common options.
    .no_operands = true,
    .run = run,
};
