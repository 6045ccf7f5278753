#include "cli/arguments.h"

#include <unistd.h>

#include "analysis/options.h"
#include "base/escape.h"
#include "cli/commands.h"
#include "cli/manual/manual.h"

// Takes the option's value from the next word, unless it came `attached`.
static struct sxt_error *add_setting(struct arguments *arguments, const struct sxt_option *option,
                                     const char *attached, char *const **rest)
{
    struct sxt_setting setting = {option->name, .value = attached};
    if (!attached && option->type != SXT_OPTION_FLAG && **rest)
        setting.value = *(*rest)++;
    return SXT_PUSH(&arguments->settings, setting);
}

static struct sxt_error *take_long_option(struct arguments *arguments, const char *word, char *const **rest)
{
    size_t length = strcspn(word, "=");
    SXT_AUTO_FREE char *name = SXT_TRY_ALLOC(strndup(word, length));
    const struct sxt_option *option;
    SXT_TRY(sxt_option_find(arguments->analysis, name, &option));
    return add_setting(arguments, option, word[length] ? word + length + 1 : NULL, rest);
}

static struct sxt_error *take_letters(struct arguments *arguments, const char *word, char *const **rest)
{
    const struct sxt_option *option;
    SXT_AUTO(sxt_error) struct sxt_error *not_long = sxt_option_find(arguments->analysis, word, &option);
    if (!not_long)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "there is no option -%s", word), "did you mean --%s?",
                              word);
    for (const char *letter = word; *letter; letter++) {
        option = sxt_option_by_letter(arguments->analysis, *letter);
        if (!option)
            return sxt_fail(SXT_E_USAGE, "there is no option -%c", *letter);
        if (option->type != SXT_OPTION_FLAG)
            return add_setting(arguments, option, letter[1] ? letter + 1 + (letter[1] == '=') : NULL, rest);
        SXT_TRY(add_setting(arguments, option, NULL, rest));
    }
    return NULL;
}

static struct sxt_error *take_command(struct arguments *arguments, const char *word)
{
    if (sxt_is(word, "help")) {
        arguments->help = true;
        return NULL;
    }
    struct sxt_error *err = command_find(word, &manual_command, &arguments->analysis);
    if (!err || err->hint || access(word, F_OK) != 0)
        return err;
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_shell_word(&path, word);
    return sxt_error_hint(err, "a command comes before the trace, as in: sextant info %s",
                          sxt_text_string(&path));
}

static struct sxt_error *take_word(struct arguments *arguments, bool *only_operands, char *const **rest)
{
    const char *word = *(*rest)++;
    if (*only_operands || word[0] != '-' || !word[1]) {
        arguments->before_dashes += arguments->analysis && !*only_operands;
        return arguments->analysis ? SXT_PUSH(&arguments->traces, word) : take_command(arguments, word);
    }
    if (sxt_is(word, "--"))
        *only_operands = true;
    else if (sxt_is(word, "--help") || sxt_is(word, "-h"))
        arguments->help = true;
    else if (sxt_is(word, "--version") || sxt_is(word, "-V"))
        arguments->version = true;
    else if (word[1] == '-')
        return take_long_option(arguments, word + 2, rest);
    else
        return take_letters(arguments, word + 1, rest);
    return NULL;
}

struct sxt_error *arguments_parse(struct arguments *arguments, char *const *words)
{
    SXT_AUTO(sxt_error) struct sxt_error *first = NULL;
    for (bool only_operands = false; *words;) {
        struct sxt_error *err = take_word(arguments, &only_operands, &words);
        if (err && !arguments->analysis)
            return err;
        sxt_error_keep_first(&first, err);
    }
    // People add --help to the line that just failed.
    if (arguments->help)
        return NULL;
    // An option that swallowed the next one has most likely lost its own value.
    for (size_t i = 0; i < arguments->settings.count && !first; i++) {
        const char *value = arguments->settings.items[i].value;
        const struct sxt_option *option;
        if (!value || strncmp(value, "--", 2) != 0)
            continue;
        SXT_AUTO(sxt_error)
        struct sxt_error *unknown = sxt_option_find(arguments->analysis, value + 2, &option);
        if (!unknown || sxt_is(value, "--help"))
            arguments->settings.items[i].value = NULL;
        arguments->help |= sxt_is(value, "--help");
    }
    return SXT_TAKE(first);
}

void arguments_deinit(struct arguments *arguments)
{
    free(arguments->settings.items);
    free(arguments->traces.items);
}
