// The statements of models: parsed, and if sound replayed for every event.
#include "model/source.h"
#include "support/model.h"

const char fuzz_words[] =
    "note keep begin end span send pass receive to or new latest all at named label every thread with "
    "anywhere "
    "first( text( hex( brief( , ) push pop clear since if unset unknown = += -= ; / { } @{ @{s} {key} {n} "
    "$cpu $tid $comm $time "
    "$name == != && || ! \"x*\" 9223372036854775807 1e308";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SXT_AUTO_FREE char *text = must(strndup((const char *)data, size));
    SXT_AUTO(sxt_source) struct sxt_source source = {0};
    struct sxt_statement *first = NULL, **tail = &first;
    if (fuzz_refused(sxt_parse_statements(&source, (struct sxt_origin){.text = text}, &tail)))
        return 0;
    SXT_AUTO(sxt_text) struct sxt_text model = {0};
    sxt_text_add(&model, "events:\n '*': \"");
    for (const char *byte = text; *byte; byte++)
        sxt_text_printf(&model, "\\x%02x", (uint8_t)*byte);
    sxt_text_char(&model, '"');
    fuzz_model(model.data, model.length);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "s/{key} += n; s/{n}-=1 if $cpu == 0",
        "push s/{$comm} key if n > 3\npop s/{key}; clear s if !@{t}",
        "s = n since $time - 15; t = $time; push u 1 since @{t} if n; s\u2013= \u201cx\u201d\u00a0\u200b",
        "t = key; s/{@{t}}/u = @{s/{@{t}}/u} * 2; t = unknown if @{t} != unset",
        "begin s/{key} named text(key, hex(n)) label brief(key) every n with n, $cpu thread 1; end s/{n} "
        "thread 1",
        "keep t = first(@{t}, $time); span s since @{t} if n; begin u anywhere; note key",
        "begin h thread 1; receive all b at $time or latest a thread 1; send a/{key} named key thread 1\n"
        "pass a/{key} or new to b at n label key",
    };
    for (size_t i = 0; i < SXT_COUNT(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
}
