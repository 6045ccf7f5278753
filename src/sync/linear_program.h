// linear_program.h: a linear program with very many sparse rows, of which few matter. Clp solves it, and is
// given a row only once an answer breaks it. Clp is loaded on first use. Values are in ns. One thread at a
// time.
#pragma once

#include "base/array.h"

enum { SXT_ROW_TERMS = 4 };

// The sum of the weighted unknowns is at least `least`.
struct sxt_constraint {
    int count, unknowns[SXT_ROW_TERMS];
    double weights[SXT_ROW_TERMS], least;
    uint32_t family; // Rows of a family are alike and next to each other; only the worst is given at a time.
    bool given;
};

struct sxt_constraints {
    struct sxt_constraint *items;
    size_t count, capacity;
};

struct sxt_program;

// It borrows the rows. Each unknown stays within its `reach` of zero. With `nearest`, the aim is the least
// sum of magnitudes; otherwise it is given to each sxt_program_solve.
SXT_MUST_USE struct sxt_error *sxt_program_create(struct sxt_constraints *rows, int unknown_count,
                                                  const double *reach, bool nearest,
                                                  struct sxt_program **ret);
void sxt_program_destroy(struct sxt_program *program);
SXT_DEFINE_AUTO(sxt_program)

// Makes the sum in `aim` least. `*ret` is the unknowns' values, good until the next call, or NULL if there
// are none that meet every row.
SXT_MUST_USE struct sxt_error *sxt_program_solve(struct sxt_program *program,
                                                 const struct sxt_constraint *aim, const double **ret);

static inline double sxt_constraint_sum(const struct sxt_constraint *row, const double *values)
{
    double sum = 0;
    for (int i = 0; i < row->count; i++)
        sum += row->weights[i] * values[row->unknowns[i]];
    return sum;
}
