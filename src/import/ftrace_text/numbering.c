#include "import/ftrace_text/numbering.h"

// RISC-V and LoongArch have the numbers of AArch64.
static const char *const architectures[] = {"x86_64", "aarch64", "arm", "x86"};
enum { ALL = (1 << SXT_COUNT(architectures)) - 1, PAYLOAD_BYTES = 7 * 8 };

static const struct {
    uint16_t numbers[SXT_COUNT(architectures)];
    unsigned argument;
    uint32_t value;
} signs[] = {
    {{257, 56, 322, 295}, 0, (uint32_t)-100}, // openat(AT_FDCWD)
    {{202, 98, 240, 240}, 1, 0x80},           // futex, private: WAIT,
    {{202, 98, 240, 240}, 1, 0x81},           // WAKE
    {{202, 98, 240, 240}, 1, 0x89},           // and WAIT_BITSET.
};

void sxt_numbering_learn(struct sxt_numbering *numbering, const struct sxt_ftrace_fields *event)
{
    if (event->payload.length != PAYLOAD_BYTES || strcmp(event->shape.data, "sys_enter") != 0)
        return;
    const char *number = event->payload.data, *arguments = number + 8;
    for (size_t i = 0; i < SXT_COUNT(signs); i++) {
        if (sxt_load_le32(arguments + (size_t)8 * signs[i].argument) != signs[i].value)
            continue;
        unsigned fitting = 0;
        for (size_t a = 0; a < SXT_COUNT(architectures); a++)
            fitting |= (unsigned)(signs[i].numbers[a] == sxt_load_le64(number)) << a;
        numbering->ruled_out |= fitting ? ALL & ~fitting : 0;
    }
}

const char *sxt_numbering_name(struct sxt_numbering numbering)
{
    for (size_t i = 0; i < SXT_COUNT(architectures); i++) {
        if ((ALL & ~numbering.ruled_out) == 1U << i)
            return architectures[i];
    }
    return "";
}
