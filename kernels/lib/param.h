/*
 * Parameters. One table row drives parsing, the default, the range, `list`, typo suggestions and
 * the CSV column; `struct settings` holds the values of one case.
 */
#pragma once

#include "kernels/core/base.h"

/* What a variant is like. A workload's traits hold for all its variants. run.yaml has the words. */

/* clang-format off */
#define EACH_TRAIT(X)                                                                              \
    X(TRAIT_GPU, "gpu")                                                                            \
    X(TRAIT_COMMUNICATES, "communicates")                                                          \
    X(TRAIT_WAITS_FOR_HOST, "waits-for-host") /* so it is timed by the wall clock */               \
    X(TRAIT_LAUNCH_SHAPE, "launch-shape")     /* obeys `block_size` and `blocks` */                \
    X(TRAIT_ACCUMULATOR, "accumulator")       /* obeys `accumulator` */                            \
    X(TRAIT_TUNED, "tuned")                                                                        \
    X(TRAIT_STRATEGY, "strategy")             /* one of the reduction strategies */                \
    X(TRAIT_COMPUTE_BOUND, "compute-bound")   /* its rate is in units of `size` a second */        \
    X(TRAIT_NETWORK_ONLY, "network-only")     /* more ranks do not share its work */               \
    X(TRAIT_SQUARE_MESH, "square-mesh")       /* `size` is a side, and ranks share the square */     \
    X(TRAIT_UNEVEN_SHARES, "uneven-shares")   /* ranks may have very different work */             \
    X(TRAIT_REUSES_SETUP, "reuses-setup")     /* many runs repay one `prepare` */                  \
    X(TRAIT_ERROR_VARIES, "error-varies")     /* its variants trade accuracy for time */           \
    X(TRAIT_ITERATIONS_VARY, "iterations-vary") /* its methods converge at different rates */      \
    X(TRAIT_KEEPS_INPUTS, "keeps-inputs")     /* `prepare` does not change what `setup` made */    \
    X(TRAIT_COPIES_MATRIX, "copies-matrix")   /* into a storage or an order of its own */          \
    X(TRAIT_PLUGIN, "plugin")                 /* a user's code, loaded from a file */              \
    X(TRAIT_OWN_MESSAGES, "own-messages")     /* they bypass the comm, so none can be muted */
/* clang-format on */

#define AS_TRAIT_BIT(trait, word) trait##_BIT,
#define AS_TRAIT_MASK(trait, word) trait = 1 << trait##_BIT,
#define AS_TRAIT_WORD(trait, word) word,

enum { EACH_TRAIT(AS_TRAIT_BIT) };
enum trait { EACH_TRAIT(AS_TRAIT_MASK) };

/* By bit. */
#define TRAIT_WORDS ((const char *const[]){EACH_TRAIT(AS_TRAIT_WORD) NULL})

enum param_type {
    PARAM_COUNT,  /* 2^20, 1Mi, or a range of them */
    PARAM_REAL,   /* finite */
    PARAM_WORD,   /* one of `words` */
    PARAM_FLAG,   /* true or false */
    PARAM_SOURCE, /* one of `words`, or a file to read, or a pattern of files */
    PARAM_TARGET, /* one of `words`, or a file to write */
};

enum param_role {
    ROLE_PROBLEM,  /* what is computed: cases that agree in all of these share a reference */
    ROLE_METHOD,   /* how it is computed or timed */
    ROLE_SAMPLING, /* how long it is measured and what is saved: no part of a case's identity */
};

struct param {
    const char *name; /* NULL ends a table */
    const char *help;
    enum param_type type;
    enum param_role role;
    const char *default_text; /* as a user would type it */
    /* NULL-terminated. A count or real may have them too, such as "auto", beside its numbers. */
    const char *const *words;
    double min, max;
    bool exclusive;      /* min and max themselves are refused */
    bool splits_problem; /* a method, but what ranks hold of the problem changes with it */
    bool size_in_bytes;  /* another way to give `size`: a case keeps only the size that it makes */
    unsigned needs;      /* traits without which the parameter means nothing to a variant */
};

/* As `needs`: no traits will do, and a variant must name the parameter among its own. */
#define NEEDS_OWNER (~0u)

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct setting {
    const struct param *param;
    bool unused;   /* it means nothing to this case: it holds the default, and its cell is empty */
    int word;      /* an index into the parameter's words, or -1 for a number or a file */
    int64_t count; /* of a count; 0 or 1 for a flag */
    double real;
    const char *path; /* absolute; NULL for a word */
};

enum { MAX_SETTINGS = 35 };

struct settings {
    const struct workload *workload;
    const struct variant *variant;
    int count;
    struct setting values[MAX_SETTINGS];
};

/* NULL where the case's workload has no such parameter. */
const struct setting *setting_find(const struct settings *settings, const char *name);

/* These take the name of a parameter that the workload has. */
int64_t setting_count(const struct settings *settings, const char *name);
double setting_real(const struct settings *settings, const char *name);
int setting_word(const struct settings *settings, const char *name);
const char *setting_path(const struct settings *settings, const char *name);
bool setting_is(const struct settings *settings, const char *name, const char *word);
struct setting *setting_edit(struct settings *settings, const char *name);

/* For a parameter that offers only some of `words`: the index of its word among them, or -1. */
int setting_word_among(const struct settings *settings, const char *name, const char *const *words);
