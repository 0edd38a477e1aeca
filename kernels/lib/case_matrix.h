/* A case's matrix: its parameters, its memory, its rows on this rank, and the variants' SpMV. */
#pragma once

#include "kernels/lib/arrays.h"
#include "kernels/lib/checks.h"
#include "kernels/lib/spmv/spmv.h"
#include "kernels/lib/trial.h"
#include "kernels/matrices/files/market.h"
#include "kernels/matrices/matrix.h"

#define EACH_MATRIX_VALUES(X) X(VALUES_NATIVE, "native") X(VALUES_RANDOM, "random")
enum matrix_values { EACH_MATRIX_VALUES(AS_ENUMERATOR) };

/* clang-format off */
#define MATRIX_PARAMS(default_size)                                                                \
    {"matrix", "a generator, or a Matrix Market file", PARAM_SOURCE, ROLE_PROBLEM, "laplace2d",    \
     GENERATOR_WORDS},                                                                             \
    SIZE_PARAM(default_size, "rows of a generated matrix, rounded to its grid"),                   \
    DTYPE_PARAM("f32", "f64"),                                                                     \
    {"matrix_values", "a generator's own values, or random ones", PARAM_WORD, ROLE_PROBLEM,        \
     "native", WORDS_OF(EACH_MATRIX_VALUES)}
#define PARTITION_PARAM                                                                            \
    {"partition", "how ranks split the rows, or a file with a part for each row", PARAM_SOURCE,    \
     ROLE_METHOD, "auto", WORDS("auto", "rows", "blocks", "graph"), .splits_problem = true}
#define STORAGE_PARAM                                                                              \
    {"storage", "how `tuned` stores the matrix", PARAM_WORD, ROLE_METHOD, "auto", STORAGE_WORDS,   \
     .needs = TRAIT_TUNED}
/* clang-format on */
#define STORAGE_WORDS WORDS("auto", "diagonals", "tiles", "sorted", "compressed", "jagged")

/* The files that this process has read. */
extern struct file_cache input_files;

/* A workload's `resolve`: a file has its own size and values. */
int case_matrix_resolve(struct settings *settings, struct error *error);
struct matrix_spec case_matrix_spec(const struct settings *settings);

/* For a workload's `check_inputs`, after that of the matrix; and its `describe_split`. */
int case_matrix_check_partition(const struct settings *settings, struct error *error);
int case_matrix_describe_split(const struct settings *settings, struct split_facts *split,
                               struct error *error);

/* Fills a vector on the trial's GPU or the host. A failure goes to the trial's error. */
void pattern_fill_layout(struct trial *trial, const struct pattern *pattern, void *vector,
                         const struct layout *layout);

/* For the matrix and `vectors` vectors, of which `host_vectors` more serve the check. */
struct footprint case_matrix_footprint(const struct settings *settings, int vectors,
                                       int host_vectors);

/* Part of a problem. The matrix is split for the host or the GPU when the first variant there needs
 * it. */
struct case_matrix {
    struct matrix matrix;
    struct split_matrix splits[2];
    bool is_split[2];
    struct split_facts facts; /* once it is split */
};

int case_matrix_open(struct case_matrix *input, struct trial *trial);

/* Part of a case's state. */
struct case_spmv {
    struct rb_dist_matrix matrix;
    struct rb_dist_spmv_plan plan;
    enum rb_spmv_format format;      /* of a tuned plan */
    char cusparse_form[DETAIL_SIZE]; /* that timing has chosen; or empty */
    bool is_resident;                /* a solver keeps the matrix in shared memory */

    /* SPMV_CUSPARSE_FASTEST may reorder the rows and columns. The plan then has this matrix, and
     * its vectors have these rows in turn. Otherwise `given_rows` is NULL. */
    struct rb_dist_matrix reordered;
    const int32_t *given_rows;
};

/* For `setup`: splits the matrix if need be, and gives it watched buffers for its halo. */
int case_spmv_setup(struct case_spmv *spmv, struct case_matrix *input, struct trial *trial,
                    bool diagonal_apart);

/* For `prepare`. x and y stand for the vectors of later calls. With `subtracts`, cuSPARSE's local
 * part does y -= A x. */
int case_spmv_prepare(struct case_spmv *spmv, struct trial *trial, enum spmv_method method,
                      bool subtracts, const void *x, void *y);

/* The format that `storage` names. */
enum rb_spmv_format settings_format(const struct settings *settings);

/* For gpu_settle: counts a plan's scratch memory as freed now, and the rest when the case ends. */
void note_plan_memory(struct trial *trial, struct rb_spmv_info info);

/* Fills in the size of the matrix, its split, and the storage that a plan has chosen. */
void case_spmv_describe(const struct case_spmv *spmv, const struct case_matrix *input,
                        struct outcome *outcome);
