/*
 * Probes: the inputs on which every variant of a workload runs after its samples, untimed. The
 * timed inputs alone let most mistakes through, since a bound for any order of addition is wide.
 * A workload says what each probe is for its own data, and its `judge` compares the outputs.
 * No probe may fail a kernel that only adds in another order.
 */
#pragma once

#include "kernels/lib/trial.h"

/*
 * The buffers of a case that the checks watch. A workload lists them in its set-up. The checks can
 * then poison them, tell whether they have changed, and find accesses just outside them.
 */

/* Masks, so that a call can name several. */
enum watch_role {
    WATCH_INPUT = 1,    /* a run only reads it */
    WATCH_OUTPUT = 2,   /* a run writes all of it, and does not read it first */
    WATCH_RECEIVED = 4, /* an output that the transport writes */
    WATCH_STATE = 8,    /* it may hold results, but a run may need what it held before */
    WATCH_SCRATCH = 16, /* a variant's own memory, which holds no result */
    WATCH_SHARED = 32,  /* an input that no check may poison, as later cases or calls use it */

    WATCH_POISONED = WATCH_OUTPUT | WATCH_RECEIVED,
    WATCH_RESULTS = WATCH_POISONED | WATCH_STATE,
};

/* A byte that fills poisoned outputs and guards, named for the number that it makes. */
enum filler {
    FILLER_NAN, /* an integer's NaN is -1 */
    FILLER_LOW,
    FILLER_HIGH,
    FILLER_LOW_F16, /* in f16 the two above are NaN, which an extreme may drop */
    FILLER_HIGH_F16,
};
static const unsigned char FILLER_BYTES[] = {[FILLER_NAN] = 0xff,
                                             [FILLER_LOW] = 0xfe,
                                             [FILLER_HIGH] = 0x7f,
                                             [FILLER_LOW_F16] = 0xfb,
                                             [FILLER_HIGH_F16] = 0x7b};

struct watched {
    enum watch_role role;
    void *memory; /* in the trial's space */
    size_t bytes;
    enum filler filler;
    const char *name; /* a constant, for a buffer with guards */
    struct watched *next;
};

/* The bytes before and after a guarded array. It is 0 under RANKBENCH_NO_GUARDS, since a memory
 * checker cannot see an access that stays within a guard. */
enum { MAX_GUARD_BYTES = 32 << 10 };
size_t guard_bytes(void);

/* A failure goes to the trial's error. */
void watch(struct trial *trial, struct watched buffer);

/*
 * Allocates and watches a buffer with a guard at each end. A kernel that reads a guard gets a wrong
 * result, if the filler suits its operator. NULL on failure. The second gives a buffer for the
 * transport, and is collective.
 */
void *watch_alloc(struct trial *trial, struct watched buffer);
void *watch_alloc_comm(struct trial *trial, struct watched buffer);

/* Fills the buffers of these roles with their fillers. */
void watch_poison(const struct trial *trial, unsigned roles);

/* A hash of the buffers of these roles, on this rank. */
uint64_t watch_fingerprint(const struct trial *trial, unsigned roles);

/* Adds that hash to `sum`, which is in the trial's space, in the order of the work queued there. */
void watch_add_fingerprint(const struct trial *trial, unsigned roles, uint64_t *sum);

/* Collective: rejects the outcome if a guard was written. */
void watch_require_guards(const struct trial *trial, struct outcome *outcome);

enum probe {
    PROBE_TIMED,     /* the inputs of the samples, which give the case's `value` and `error` */
    PROBE_COVERAGE,  /* the result is exact, so one lost or repeated element shows */
    PROBE_PRECISION, /* numbers that use all their bits, of both signs, large and small */
    PROBE_REPEATS,   /* many calls, each on other inputs than the last: races and stale state */
};

enum {
    PROBE_USUAL_REPEATS = 200, /* if there is time for them */
    PROBE_RAGGED_CASES = 3,
};

/* The most that a sum may be off, as a share of its terms' magnitudes. The rounding bound of a long
 * f32 sum passes 100%, and a result that far off is of no use, however it came about. */
static const double PROBE_MAX_ERROR = 0.01;

struct probes {
    /*
     * Collective. Writes the inputs of a round, and notes what `judge` is to expect. Rounds count
     * from 0, and each may build on the one before. Returns the inputs in words, or NULL after the
     * last round. PROBE_TIMED has one round, which must neither communicate nor wait for the GPU.
     */
    const char *(*load)(struct trial *trial, enum probe probe, int round);

    /*
     * Makes one of PROBE_RAGGED_CASES out of a case: a size that fills no vector, warp or tile. It
     * is set up and probed, but not timed. Writes the keys that it changed to `keys`, as a config
     * has them. Returns false if this one would show nothing new.
     */
    bool (*make_ragged)(struct settings *settings, int index, char *keys, size_t size);
};

/* For a workload's `verify`. Runs all probes, up to the first that fails. */
int probes_run(struct trial *trial, struct outcome *outcome);

/* Collective. Whether repeated calls that began at `start`, by MPI_Wtime, have time for more. */
bool probe_has_time(const struct trial *trial, double start);

/* Collective. The workload's `judge`, for any run but the one that gives the case's value. A
 * rejection ends with the run in brackets, as `format` describes it. Returns -1 after an error. */
int probe_judge(struct trial *trial, struct outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
