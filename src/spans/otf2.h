// otf2.h: the regions of a parallel program that Score-P recorded, from OTF2 converted to CTF. A location is
// a thread. The call that holds a collective or a receive gets fields that say whom it may have waited for.
#pragma once

#include "spans/nest.h"

// Collectives with the same first two are one operation. It has a root if only that one is waited for.
enum { SXT_MPI_COMMUNICATOR, SXT_MPI_SEQUENCE, SXT_MPI_ROOT, SXT_MPI_FIELDS };
// Of the message that was sent last: its sender's location, and the nanoseconds from the call to the send.
enum { SXT_MPI_SENDER, SXT_MPI_TAG, SXT_MPI_SENT_AFTER };

static inline bool sxt_is_mpi_collective(const struct sxt_span_kind *kind)
{
    return kind->origin == SXT_SPAN_CALL && kind->field_count && sxt_is(kind->fields[0], "communicator");
}

static inline bool sxt_is_mpi_receive(const struct sxt_span_kind *kind)
{
    return kind->origin == SXT_SPAN_CALL && kind->field_count && sxt_is(kind->fields[0], "sender");
}

SXT_MUST_USE struct sxt_error *sxt_nest_otf2(struct sxt_nest *nest, const struct sxt_set *set,
                                             const struct sxt_trace *trace);
