// Models in YAML.
#include "model/bindings.h"
#include "support/model.h"

const char fuzz_words[] =
    "name: description: requires: define: events: p:a: p:b: '*': &x *x [ ] { } - | > --- ... ~ !!str "
    "\\0 \\x \" ' # push pop clear since if @{s} $cpu #1 \u00a0 \u200b \u201c \u2013 \ufeff";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_model(data, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    const char *seed = "name: x\nrequires: [a]\nevents:\n  p:a: &x\n    - s/{key} += 1\n    - 'push t n'\n"
                       "  b: |\n    pop t\n    clear s if n\n  'p:*': [*x, \"u = @{t}\"]\n";
    fuzz_seed(seed, strlen(seed));
    seed = "define:\n  c: [$cpu, n, 0]\n  k: '\"x*\"'\n  d: '@{s/{c}} + c'\nevents:\n"
           "  p:a: s/{c} = d since $time - 15 if key == k #1\n  p:b: t = \"\u00e9\" # remark\n";
    fuzz_seed(seed, strlen(seed));
    for (const struct sxt_builtin_model *model = sxt_builtin_models; model->name; model++)
        fuzz_seed(model->text.data, model->text.length);
}
