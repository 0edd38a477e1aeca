/* What a variant is like. A workload's traits hold for all its variants. run.yaml has the words. */
#pragma once

#include "kernels/core/base.h"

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
    X(TRAIT_SQUARE_MESH, "square-mesh")       /* `size` is a side, and ranks share the rows */     \
    X(TRAIT_REUSES_SETUP, "reuses-setup")     /* many runs repay one `prepare` */                  \
    X(TRAIT_ERROR_VARIES, "error-varies")     /* its variants trade accuracy for time */           \
    X(TRAIT_ITERATIONS_VARY, "iterations-vary") /* its methods converge at different rates */      \
    X(TRAIT_KEEPS_INPUTS, "keeps-inputs")     /* `prepare` does not change what `setup` made */    \
    X(TRAIT_PLUGIN, "plugin")                 /* a user's code, loaded from a shared object */
/* clang-format on */

#define AS_TRAIT_BIT(trait, word) trait##_BIT,
#define AS_TRAIT_MASK(trait, word) trait = 1 << trait##_BIT,
#define AS_TRAIT_WORD(trait, word) word,

enum { EACH_TRAIT(AS_TRAIT_BIT) };
enum trait { EACH_TRAIT(AS_TRAIT_MASK) };

/* By bit. */
#define TRAIT_WORDS ((const char *const[]){EACH_TRAIT(AS_TRAIT_WORD) NULL})
