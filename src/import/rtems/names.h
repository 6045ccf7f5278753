// names.h: the events' names, which every format version numbers anew.
#pragma once

#include "import/rtems/converter.h"

// Goes through one version's names by rising number.
struct sxt_rtems_names {
    unsigned version, number; // The number is that of the next name.
    const char *word;
    bool at_entry;
};

void sxt_rtems_names_start(struct sxt_rtems_names *names, unsigned version);
void sxt_rtems_names_next(struct sxt_rtems_names *names, char name[SXT_RTEMS_NAME_SIZE]);
