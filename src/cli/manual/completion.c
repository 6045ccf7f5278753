// Completion for bash and zsh: commands, their options, the words that an option takes, and files.
#include "analysis/options.h"
#include "cli/commands.h"
#include "cli/manual/manual.h"

typedef void option_writer(struct sxt_text *out, const struct sxt_analysis *command,
                           const struct sxt_option *option);

static void each_option(struct sxt_text *out, const struct sxt_analysis *command, option_writer *write)
{
    const struct sxt_option *lists[] = {command->options, command->records ? NULL : sxt_common_options};
    for (size_t i = 0; i < SXT_COUNT(lists); i++) {
        for (const struct sxt_option *option = lists[i]; option && option->name; option++)
            write(out, command, option);
    }
}

// The values that the option can have, with spaces between; nothing if they are not known.
static void add_values(struct sxt_text *out, const struct sxt_analysis *command,
                       const struct sxt_option *option)
{
    for (const char *c = option->value; option->type == SXT_OPTION_CHOICE && *c; c++)
        sxt_text_char(out, (char)(*c == '|' ? ' ' : *c));
    if (strcmp(option->name, "table") != 0)
        return;
    const struct sxt_table *const *lists[] = {command->tables, command->tables_at};
    for (size_t i = 0; i < SXT_COUNT(lists); i++) {
        for (const struct sxt_table *const *table = lists[i]; table && *table; table++)
            sxt_text_printf(out, "%s ", (*table)->name);
    }
}

static void add_bash_name(struct sxt_text *out, const struct sxt_analysis *command,
                          const struct sxt_option *option)
{
    (void)command;
    sxt_text_printf(out, " --%s", option->name);
}

static void add_bash_values(struct sxt_text *out, const struct sxt_analysis *command,
                            const struct sxt_option *option)
{
    if (!option->value)
        return;
    sxt_text_printf(out, "        --%s", option->name);
    if (option->letter)
        sxt_text_printf(out, " | -%c", option->letter);
    if (sxt_option_names_a_file(option)) {
        sxt_text_add(out, ") return ;;\n");
        return;
    }
    sxt_text_add(out, ") words='");
    add_values(out, command, option);
    sxt_text_add(out, "' ;;\n");
}

void manual_bash(struct sxt_text *out)
{
    sxt_text_add(out, "# Completion for sextant, from `sextant manual --as bash`.\n"
                      "_sextant() {\n"
                      "    local current=$2 previous=$3 words\n"
                      "    COMPREPLY=()\n"
                      "    # Bash splits --name=value in three.\n"
                      "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                      "    [[ $current == = ]] && current=\n"
                      "    local command=${COMP_WORDS[1]}\n"
                      "    ((COMP_CWORD > 1)) || command=help\n"
                      "    case $command in\n"
                      "    help) words='help --help --version");
    for (size_t i = 0; command_at(i); i++)
        sxt_text_printf(out, " %s", command_at(i)->name);
    sxt_text_add(out, "' ;;\n");
    for (size_t i = 0; command_at(i); i++) {
        sxt_text_printf(out, "    %s)\n        case $previous in\n", command_at(i)->name);
        each_option(out, command_at(i), add_bash_values);
        sxt_text_add(out, "        *)\n"
                          "            [[ $current == -* ]] || return 0\n"
                          "            words='--help");
        each_option(out, command_at(i), add_bash_name);
        sxt_text_add(out, "' ;;\n        esac ;;\n");
    }
    sxt_text_add(out, "    *) return 0 ;;\n"
                      "    esac\n"
                      "    # Where it has returned by now, bash offers files.\n"
                      "    compopt +o default 2>/dev/null\n"
                      "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                      "}\n"
                      "complete -o default -F _sextant sextant\n");
}

// Inside single quotes, with a backslash before each of `special`.
static void add_zsh_text(struct sxt_text *out, const char *text, const char *special)
{
    for (; *text; text++) {
        sxt_text_add(out, *text == '\'' ? "'\\'" : strchr(special, *text) ? "\\" : "");
        sxt_text_char(out, *text);
    }
}

static void add_zsh_meaning(struct sxt_text *out, const struct sxt_analysis *command,
                            const struct sxt_option *option)
{
    sxt_text_char(out, '[');
    add_zsh_text(out, option->help, "[]\\");
    sxt_text_char(out, ']');
    if (option->value) {
        sxt_text_char(out, ':');
        add_zsh_text(out, option->value, ":\\");
        sxt_text_add(out, sxt_option_names_a_file(option) ? ":_files" : ":(");
        add_values(out, command, option);
        sxt_text_add(out, sxt_option_names_a_file(option) ? "" : ")");
    }
    sxt_text_add(out, "' \\\n");
}

static void add_zsh_option(struct sxt_text *out, const struct sxt_analysis *command,
                           const struct sxt_option *option)
{
    sxt_text_printf(out, "        '*--%s%s", option->name, option->value ? "=" : "");
    add_zsh_meaning(out, command, option);
    if (option->letter) {
        sxt_text_printf(out, "        '*-%c%s", option->letter, option->value ? "+" : "");
        add_zsh_meaning(out, command, option);
    }
}

void manual_zsh(struct sxt_text *out)
{
    sxt_text_add(out, "#compdef sextant\n"
                      "# Completion for sextant, from `sextant manual --as zsh`.\n"
                      "local -a subcommands=(\n"
                      "    'help:say more about a command'\n");
    for (size_t i = 0; command_at(i); i++) {
        sxt_text_printf(out, "    '%s:", command_at(i)->name);
        add_zsh_text(out, command_at(i)->summary, "\\");
        sxt_text_add(out, "'\n");
    }
    sxt_text_add(out, ")\n"
                      "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                      "    _describe command subcommands\n"
                      "    return\n"
                      "fi\n"
                      "shift words\n"
                      "((CURRENT--))\n"
                      "case $words[1] in\n");
    for (size_t i = 0; command_at(i); i++) {
        sxt_text_printf(out, "%s)\n    _arguments -S \\\n", command_at(i)->name);
        each_option(out, command_at(i), add_zsh_option);
        sxt_text_add(out, "        '--help[describe this command]' '*:trace:_files' ;;\n");
    }
    sxt_text_add(out, "esac\n");
}
