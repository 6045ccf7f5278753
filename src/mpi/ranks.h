// ranks.h: the ranks of an MPI job as a team (base/team.h). This is all of the MPI that Sextant uses.
//
// Every operation starts with a vote, in which each rank says which operation it is in. A rank that is done,
// or has failed, votes to stop. So the others learn of it at their next step, whichever that is, and none
// waits for ever.
#pragma once

#include "base/team.h"

struct ranks {
    struct sxt_team team;
    bool stopped;        // Some rank has stopped.
    bool out_of_step;    // Ranks were in different operations, which is a fault in the program.
    uint64_t bytes_sent; // To other ranks. A broadcast or a sum counts once.

    char name[320];
    uint64_t *sizes; // By peer: those going out, then those coming in.
    void *requests;
};

// If this fails, or the network ever does, MPI ends the whole job.
void ranks_start(struct ranks *ranks, int *argc, char ***argv);
// Ends the team's work, and waits for the others to end theirs. The team then serves again, for the last
// messages.
void ranks_regroup(struct ranks *ranks, bool failed);
void ranks_stop(struct ranks *ranks);
