// Models in Trace Compass's XML.
#include "support/model.h"

const char fuzz_words[] =
    "<stateChange> </stateChange> <or> </or> <not> </not> <else/> <pattern/> constant location query "
    "eventField "
    "eventName int long double string null delete increment=\"true\" stack=\"push\" stack=\"pop\" "
    "forcedType=\"int\" forcedType=\"double\" mappingGroup=\"m\" operator=\"ge\" $V cpu timestamp "
    "context._procname <futureTime </futureTime> script id=\"t\" stack=\"peek\" stack=\"popAll\" value=\"e\" "
    "pool update=\"true\" #CurrentScenario multiple=\"false\" consuming=\"false\" initial=\"s\" <final "
    "<state "
    "</state> <onentry <initialState> </initialState> clearStoredFields=\"true\" CallStack | : "
    "+ - * / % ( ) \u00a0 \u201c";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_model(data, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    const char *const names[] = {"model.xml", "pattern.xml", "callstack.xml"};
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        SXT_AUTO(sxt_text) struct sxt_text sample = {0};
        fuzz_read("fuzz/support", names[i], &sample);
        fuzz_seed(sample.data, sample.length);
    }
}
