#include "sync/linear_program.h"

#include <float.h>

// Clp's header has a declaration without a prototype.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#include <Clp_C_Interface.h>
#pragma GCC diagnostic pop

#include "base/arena.h"
#include "base/loader.h"

// Clp works in microseconds, which puts its tolerance of 1e-7 far below a nanosecond.
static const double unit = 1000;
static const double tolerance = 0.01;

// clang-format off
#define CLP_FUNCTIONS(X) \
    X(newModel) X(deleteModel) X(setLogLevel) X(scaling) X(loadProblem) X(addRows) X(chgObjCoefficients) \
    X(primal) X(dual) X(status) X(getColSolution)
// clang-format on

struct sxt_program {
#define DECLARE(name) __typeof__(Clp_##name) *name; // NOLINT(bugprone-macro-parentheses): a member
    CLP_FUNCTIONS(DECLARE)
#undef DECLARE
    Clp_Simplex *model;
    struct sxt_constraints *rows;
    int unknown_count;
    int parts; // Columns per unknown: two, its rise and its fall, when magnitudes are summed.
    double *values, *costs;

    // The rows about to be given.
    SXT_ARRAY(double) lower, upper, elements;
    SXT_ARRAY(CoinBigIndex) starts;
    SXT_ARRAY(int) columns;
    struct sxt_arena arena;
};

static struct sxt_error *load_clp(struct sxt_program *program)
{
    static const struct sxt_library clp = {{"libClp.so.1", "libClp.so.0", "libClp.so"},
                                           "Clp, which fits clocks whose links form a loop",
                                           "coinor-libclp1"};
#define IMPORT(name) {"Clp_" #name, &program->name},
    const struct sxt_import imports[] = {CLP_FUNCTIONS(IMPORT)};
#undef IMPORT
    return sxt_library_load(&clp, imports, SXT_COUNT(imports));
}

struct sxt_error *sxt_program_create(struct sxt_constraints *rows, int unknown_count, const double *reach,
                                     bool nearest, struct sxt_program **ret)
{
    SXT_AUTO(sxt_program) struct sxt_program *program = SXT_TRY_ALLOC(calloc(1, sizeof(*program)));
    SXT_TRY(load_clp(program));
    program->rows = rows;
    program->unknown_count = unknown_count;
    program->parts = nearest ? 2 : 1;
    int count = unknown_count * program->parts;
    program->values = SXT_TRY_NEW_ARRAY(&program->arena, double, unknown_count);
    program->costs = SXT_TRY_NEW_ARRAY(&program->arena, double, count);
    double *lower = SXT_TRY_NEW_ARRAY(&program->arena, double, count),
           *upper = SXT_TRY_NEW_ARRAY(&program->arena, double, count);
    CoinBigIndex *starts = SXT_TRY_NEW_ARRAY(&program->arena, CoinBigIndex, count + 1);
    program->model = SXT_TRY_ALLOC(program->newModel());
    for (int i = 0; i < count; i++) {
        upper[i] = reach[i / program->parts] / unit;
        lower[i] = nearest ? 0 : -upper[i];
        program->costs[i] = nearest;
    }
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i].given = false;
    program->setLogLevel(program->model, 0);
    program->scaling(program->model, 0);
    // One row that holds nothing back, since Clp treats a program without rows apart.
    program->loadProblem(program->model, count, 1, starts, &(int){0}, &(double){0}, lower, upper,
                         program->costs, NULL, NULL);
    *ret = SXT_TAKE(program);
    return NULL;
}

void sxt_program_destroy(struct sxt_program *program)
{
    if (!program)
        return;
    if (program->model)
        program->deleteModel(program->model);
    free(program->lower.items);
    free(program->upper.items);
    free(program->elements.items);
    free(program->starts.items);
    free(program->columns.items);
    sxt_arena_deinit(&program->arena);
    free(program);
}

static struct sxt_error *queue_row(struct sxt_program *program, struct sxt_constraint *row)
{
    row->given = true;
    for (int i = 0; i < row->count; i++) {
        for (int part = 0; part < program->parts; part++) {
            SXT_TRY(SXT_PUSH(&program->columns, row->unknowns[i] * program->parts + part));
            SXT_TRY(SXT_PUSH(&program->elements, part ? -row->weights[i] : row->weights[i]));
        }
    }
    SXT_TRY(SXT_PUSH(&program->lower, row->least / unit));
    SXT_TRY(SXT_PUSH(&program->upper, DBL_MAX));
    return SXT_PUSH(&program->starts, (CoinBigIndex)program->columns.count);
}

static struct sxt_error *queue_broken_rows(struct sxt_program *program)
{
    program->lower.count = program->upper.count = program->starts.count = 0;
    program->elements.count = program->columns.count = 0;
    SXT_TRY(SXT_PUSH(&program->starts, 0));
    struct sxt_constraint *rows = program->rows->items;
    for (size_t i = 0; i < program->rows->count;) {
        struct sxt_constraint *worst = NULL;
        double most = tolerance;
        for (uint32_t family = rows[i].family; i < program->rows->count && rows[i].family == family; i++) {
            double shortfall = rows[i].least - sxt_constraint_sum(&rows[i], program->values);
            if (shortfall > most && !rows[i].given) {
                most = shortfall;
                worst = &rows[i];
            }
        }
        if (worst)
            SXT_TRY(queue_row(program, worst));
    }
    return NULL;
}

static void set_aim(struct sxt_program *program, const struct sxt_constraint *aim)
{
    for (int i = 0; i < program->unknown_count; i++)
        program->costs[i] = 0;
    for (int i = 0; i < aim->count; i++)
        program->costs[aim->unknowns[i]] += aim->weights[i];
    program->chgObjCoefficients(program->model, program->costs);
}

struct sxt_error *sxt_program_solve(struct sxt_program *program, const struct sxt_constraint *aim,
                                    const double **ret)
{
    *ret = NULL;
    if (aim)
        set_aim(program, aim);
    program->primal(program->model, 0);
    while (program->status(program->model) == 0) {
        const double *columns = program->getColSolution(program->model);
        for (int i = 0; i < program->unknown_count; i++, columns += program->parts)
            program->values[i] = unit * (program->parts == 2 ? columns[0] - columns[1] : columns[0]);
        SXT_TRY(queue_broken_rows(program));
        if (!program->lower.count) {
            *ret = program->values;
            break;
        }
        program->addRows(program->model, (int)program->lower.count, program->lower.items,
                         program->upper.items, program->starts.items, program->columns.items,
                         program->elements.items);
        program->dual(program->model, 0);
    }
    return NULL;
}
