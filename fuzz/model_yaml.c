// Models in YAML.
#include "model/models.h"
#include "support/model.h"

const char fuzz_words[] =
    "name: description: requires: events: p:a: p:b: '*': &x *x [ ] { } - | > --- ... ~ !!str "
    "\\0 \\x \" ' # push pop clear if @{s}";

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
    for (const struct sxt_builtin_model *model = sxt_builtin_models; model->name; model++)
        fuzz_seed(model->text.data, model->text.length);
}
