// Man pages: what --help says, in roff.
#include <ctype.h>

#include "analysis/options.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/manual/manual.h"

// Escapes whatever roff would obey, or would set in a way that a shell does not take back.
static void add_bytes(struct sxt_text *out, const char *text, size_t length)
{
    static const char special[] = "\\-'`\"^~";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(dq", "\\(ha", "\\(ti"};
    for (size_t i = 0; i < length; i++) {
        const char *found = strchr(special, text[i]);
        if (text[i] == '.' && i == 0)
            sxt_text_add(out, "\\&");
        if (found)
            sxt_text_add(out, escapes[found - special]);
        else
            sxt_text_char(out, text[i]);
    }
}

static void add(struct sxt_text *out, const char *before, const char *text, const char *after)
{
    sxt_text_add(out, before);
    add_bytes(out, text, strlen(text));
    sxt_text_add(out, after);
}

// Adds `built` as a line, and frees it.
static void add_built(struct sxt_text *out, struct sxt_text *built)
{
    add(out, "", sxt_text_string(built), "\n");
    out->failed |= built->failed;
    sxt_text_deinit(built);
}

// As in --help, an indented line is one to copy, and is not filled.
static void add_lines(struct sxt_text *out, const char *text, bool examples)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        bool verbatim = examples || *text == ' ';
        sxt_text_add(out, !length ? ".PP" : verbatim ? ".EX\n" : "");
        add_bytes(out, text, length);
        sxt_text_add(out, !length ? "\n" : verbatim ? "\n.EE\n" : "\n.br\n");
        text += length + (text[length] == '\n');
    }
}

static void add_options(struct sxt_text *out, const char *heading, const struct sxt_option *options)
{
    if (options && options->name)
        sxt_text_printf(out, ".SH %s\n", heading);
    for (const struct sxt_option *option = options; option && option->name; option++) {
        sxt_text_add(out, ".TP\n");
        if (option->letter)
            sxt_text_printf(out, "\\fB\\-%c\\fR, ", option->letter);
        add(out, "\\fB\\-\\-", option->name, "\\fR");
        if (option->value)
            add(out, " \\fI", option->value, "\\fR");
        add(out, "\n", option->help, "\n");
        if (option->fallback)
            add(out, "(default: ", option->fallback, ")\n");
    }
}

static void add_tables(struct sxt_text *out, const char *heading, const struct sxt_table *const *tables)
{
    if (tables)
        sxt_text_printf(out, ".SH %s\n", heading);
    for (; tables && *tables; tables++) {
        add(out, ".TP\n.B ", (*tables)->name, "\n");
        struct sxt_text meaning = {0};
        help_table(*tables, &meaning);
        add_built(out, &meaning);
    }
}

static void describe_command(struct sxt_text *out, const struct sxt_analysis *command)
{
    add(out, "sextant\\-", command->name, " \\- ");
    add(out, "", command->summary, "\n.SH SYNOPSIS\n");
    struct sxt_text usage = {0};
    help_usage(command, &usage);
    add_built(out, &usage);
    sxt_text_add(out, ".SH DESCRIPTION\n");
    add_lines(out, command->description, false);
    add_options(out, "OPTIONS", command->options);
    add_options(out, "COMMON OPTIONS", command->records ? NULL : sxt_common_options);
    add_tables(out, "TABLES", command->tables);
    add_tables(out, "TABLES WITH \\-\\-at", command->tables_at);
    sxt_text_add(out, ".SH EXAMPLES\n");
    add_lines(out, command->examples, true);
    sxt_text_add(out, ".SH SEE ALSO\n.BR sextant (1)\n");
}

static void describe_program(struct sxt_text *out)
{
    sxt_text_add(out, "sextant \\- find what was slow in CTF traces\n"
                      ".SH SYNOPSIS\nsextant COMMAND [OPTION...] TRACE...\n");
    SXT_AUTO(sxt_text) struct sxt_text purpose = {0};
    help_purpose(&purpose);
    add(out, ".SH DESCRIPTION\n", sxt_text_string(&purpose), "\n.SH COMMANDS\n");
    for (size_t i = 0; command_at(i); i++) {
        add(out, ".TP\n.BR sextant\\-", command_at(i)->name, " (1)\n");
        add(out, "", command_at(i)->summary, "\n");
    }
    add_options(out, "COMMON OPTIONS", sxt_common_options);
    add(out, ".SH EXIT STATUS\n", help_statuses, "\n");
    sxt_text_add(out, ".SH ENVIRONMENT\n"
                      ".TP\n.B SEXTANT_CACHE\nThe folder for whatever is built from a trace.\n"
                      ".TP\n.B NO_COLOR\nTurns colour off.\n");
}

void manual_page(const struct sxt_analysis *command, struct sxt_text *out)
{
    sxt_text_add(out, command ? ".TH SEXTANT\\-" : ".TH SEXTANT");
    for (const char *c = command ? command->name : ""; *c; c++)
        sxt_text_char(out, (char)toupper((unsigned char)*c));
    sxt_text_add(out, " 1 \"\" \"Sextant " SXT_VERSION "\" \"Sextant Manual\"\n.nh\n.ad l\n.SH NAME\n");
    if (command)
        describe_command(out, command);
    else
        describe_program(out);
}
