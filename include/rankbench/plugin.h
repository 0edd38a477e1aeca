/*
 * Plug-ins: your own kernels, timed and verified by rankbench. plugins.md is the guide.
 *
 * A plug-in is a shared object, in C or CUDA C++, that links no library of ours. Later releases
 * load it without a rebuild. The functions here are for the thread on which rankbench called you.
 * No C++ exception may leave a function of yours.
 */
#ifndef RB_PLUGIN_H
#define RB_PLUGIN_H

#include <rankbench/reduce.h>
#include <rankbench/spmv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises when the interface grows. Structs grow only at their end. */
#define RB_PLUGIN_VERSION 2

struct rb_plugin;   /* a plug-in, while it is loaded */
struct rb_case;     /* the running case, on this rank */
struct rb_exchange; /* the messages of a halo exchange */

/* ---- Declarations. All are copied, and a member without a remark is required. ---- */

enum rb_param_type { RB_COUNT = 1, RB_REAL, RB_WORD };

/* A config key, and a column of the results. */
struct rb_param {
    const char *name; /* NULL ends an array */
    const char *help; /* optional */
    enum rb_param_type type;
    const char *default_value; /* as a config would have it */
    double min, max;           /* of a number; a `max` of 0 is no limit, unless `min` is below 0 */
    const char *words;         /* of RB_WORD, as "rows, columns" */
};

/* Where a variant runs, and where its buffers are. */
enum rb_space { RB_GPU = 1, RB_HOST };

enum {
    /* Of a variant. It may wait for the GPU and use any stream, so the wall clock times it. */
    RB_SYNCHRONOUS = 1,
    /* Of a variant of reduce or segments. An extreme is NaN if an element is, and that is checked.
     */
    RB_KEEPS_NAN = 2,
    /* Of a workload. It uses rb_allreduce or an exchange, so it has the key `comm`. */
    RB_COMMUNICATES = 4,
    /* Of a workload. Its bytes pass through memory, so it gets a share of the peak bandwidth. */
    RB_MEMORY_BOUND = 8,
    /* Of a variant or workload. It sends messages of its own, over rb_mpi_comm. Its `comm_us` is
     * then empty, and it has no prediction. Variants of cg and of the allreduce always have it. */
    RB_USES_MPI = 16
};

struct rb_variant {
    const char *name;
    const char *help; /* optional */
    enum rb_space space;
    const char *dtypes;            /* as "f32, f64"; optional in a plug-in's workload */
    const char *ops;               /* of reduce and segments, as "sum, dot" */
    const struct rb_param *params; /* optional */
    unsigned flags;                /* optional */
};

/* ---- Variants of reduce, segments and spmv ---- */

enum { RB_PLUGIN_WORKSPACE_BYTES = 4 << 20 };

/* Write one value to `result`. `count` is this rank's share, and at least 1. */
struct rb_reduce_args {
    struct rb_case *context;
    rb_stream stream;
    enum rb_op op;
    enum rb_type type, result_type; /* alike, but RB_I64 for RB_I32, and RB_F32 for 16 bits */
    int64_t count;
    const void *x, *y; /* y is for RB_OP_DOT */
    void *result;      /* it does not start as 0 */

    /* A set-up may change the rest. */
    void *workspace; /* zeroed once, before the set-up */
    size_t workspace_bytes;
    void *state;   /* yours */
    int64_t depth; /* the most additions that one term passes through; 0 for any order */

    int64_t *index; /* RB_OP_ARGMIN and RB_OP_ARGMAX write the result's lowest index in x here */
};

/*
 * Write one value to `results` for each segment of x. Segment i has the elements from offsets[i] up
 * to, and without, offsets[i + 1]. An empty one gives what rb_reduce gives for no elements, and the
 * index -1. These are this rank's segments.
 */
struct rb_segments_args {
    struct rb_case *context;
    rb_stream stream;
    enum rb_op op;
    enum rb_type type, result_type; /* as in rb_reduce_args */
    int64_t count, segments;        /* `count` is of x; both are at least 1 */
    int64_t length;                 /* of every segment, or 0 if there are offsets */
    const int64_t *offsets;         /* from 0 to `count`, or NULL if there is a length */
    const void *x;
    void *results;    /* they do not start as 0 */
    int64_t *indices; /* for RB_OP_ARGMIN and RB_OP_ARGMAX: the lowest in each segment, from 0 */

    /* A set-up may change the rest. */
    void *workspace; /* zeroed once, before the set-up */
    size_t workspace_bytes;
    void *state; /* yours */
};

/* Write y = matrix x. On several ranks, each has two matrices, with one of these for each. A matrix
 * has at least one entry, need not be square, and has ascending columns in each row. */
struct rb_spmv_args {
    struct rb_case *context;
    rb_stream stream;
    struct rb_csr matrix;
    const void *x;
    void *y; /* it does not start as 0 */

    /* A set-up may change the rest. */
    void *workspace; /* zeroed once, before the set-up */
    size_t workspace_bytes;
    void *state; /* yours */
};

/* The set-up may be NULL. The run is what is timed: it queues its work on `stream`, and returns.
 * Both are also called, untimed, for sizes and matrices that the config does not name. */
void rb_add_reduce(struct rb_plugin *plugin, const struct rb_variant *variant,
                   void (*setup_function)(struct rb_reduce_args *),
                   void (*run_function)(const struct rb_reduce_args *));
void rb_add_segments(struct rb_plugin *plugin, const struct rb_variant *variant,
                     void (*setup_function)(struct rb_segments_args *),
                     void (*run_function)(const struct rb_segments_args *));
void rb_add_spmv(struct rb_plugin *plugin, const struct rb_variant *variant,
                 void (*setup_function)(struct rb_spmv_args *),
                 void (*run_function)(const struct rb_spmv_args *));

/* ---- Variants of cg and of collective's allreduce. Every rank calls their functions. ---- */

/*
 * Solve matrix x = b, until |b - matrix x| <= tolerance |b| in the 2-norm. The whole matrix is
 * symmetric and positive definite, unless a user's file is not. Its rows are numbered so that each
 * rank holds consecutive ones, in the order of the ranks.
 */
struct rb_cg_args {
    struct rb_case *context;
    rb_stream stream;
    int rank, ranks;
    int32_t first_row;
    struct rb_csr matrix; /* this rank's rows, which may be none, with ascending global columns */
    const void *b;        /* this rank's part; its contents may change from run to run */
    void *x;              /* this rank's part; it holds the first guess */
    double tolerance;
    int64_t max_iterations;

    void *state;        /* yours */
    int64_t iterations; /* every run sets it to the number that it made */
};

/* Write the sum of all ranks' `sendbuf` to `recvbuf`. As in NCCL, a rank may touch these buffers of
 * another rank only while that rank's stream is within the call. */
struct rb_allreduce_args {
    struct rb_case *context;
    rb_stream stream;
    int rank, ranks;
    enum rb_type type;
    int64_t count;
    const void *sendbuf;
    void *recvbuf;         /* `sendbuf` itself under in_place */
    struct ncclComm *nccl; /* the ncclComm_t under `comm: nccl` on several ranks, or else NULL */

    void *state; /* yours */
};

/* The set-up may be NULL. A solver's run may wait for the GPU, as under RB_SYNCHRONOUS. */
void rb_add_cg(struct rb_plugin *plugin, const struct rb_variant *variant,
               void (*setup_function)(struct rb_cg_args *),
               void (*run_function)(struct rb_cg_args *));
void rb_add_allreduce(struct rb_plugin *plugin, const struct rb_variant *variant,
                      void (*setup_function)(struct rb_allreduce_args *),
                      void (*run_function)(const struct rb_allreduce_args *));

/* For the set-up of an allreduce: the address at which this rank's kernels reach `rank`'s copy of
 * `sendbuf`, `recvbuf` or a buffer of rb_alloc_comm. NULL unless the transport has mapped it, as
 * `ipc` and `nvshmem` do within a node. */
void *rb_peer_pointer(struct rb_case *context, const void *buffer, int rank);

/* ---- Workloads ---- */

struct rb_workload_args {
    struct rb_case *context;
    rb_stream stream;
    enum rb_space space; /* of the variant */
    enum rb_type type;   /* RB_F64 if the workload has no dtypes */
    int rank, ranks;
    int64_t size;         /* over all ranks */
    int64_t first, count; /* this rank's even share of it; `count` may be 0 */
    uint64_t seed;

    /* A set-up or the check may change the rest. */
    void *state;         /* yours */
    double bytes, flops; /* of one run on this rank */
    double value;        /* a result to record */
};

struct rb_workload {
    const char *name;
    const char *help; /* optional */
    const char *default_size;
    const char *size_unit;         /* optional: what `size` counts, in the plural */
    const char *dtypes;            /* optional; the first is the default */
    const struct rb_param *params; /* optional */
    unsigned flags;                /* optional */
    double memory_per_size;        /* optional: bytes, to skip a case that cannot fit */

    /* Allocates and fills the buffers. */
    void (*setup)(struct rb_workload_args *);
    /* Optional: untimed, before every run. For runs that change their inputs. */
    void (*reset)(const struct rb_workload_args *);
    /* Optional: calls rb_expect, after any run. Without it, a case is `unchecked`. */
    void (*check)(struct rb_workload_args *);
};

void rb_add_workload(struct rb_plugin *plugin, const struct rb_workload *workload);

/* For a workload that a plug-in has added. The first variant is the baseline. */
void rb_add_variant(struct rb_plugin *plugin, const char *workload,
                    const struct rb_variant *variant,
                    void (*setup_function)(struct rb_workload_args *),
                    void (*run_function)(const struct rb_workload_args *));

/* ---- Within a case ---- */

/* The case's value of a key. */
int64_t rb_param_count(struct rb_case *context, const char *name);
double rb_param_real(struct rb_case *context, const char *name);
const char *rb_param_word(struct rb_case *context, const char *name);

/* For RB_USES_MPI: an MPI_Comm of the case's ranks that only the plug-in uses. It lasts until the
 * case ends. The handle is Fortran's, so that this header needs no mpi.h. */
#define rb_mpi_comm(context) MPI_Comm_f2c(rb_mpi_handle(context))
int rb_mpi_handle(struct rb_case *context);

/* The case becomes `failed` or `skipped` when your function returns. The first reason is kept. */
void rb_fail(struct rb_case *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void rb_skip(struct rb_case *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Zeroed memory that lasts until the case ends, in the variant's space or on the host. Not for
 * `run`. `bytes` may be 0. After NULL, the case has failed: return. */
void *rb_alloc(struct rb_case *context, size_t bytes);
void *rb_alloc_host(struct rb_case *context, size_t bytes);

/* Has `release(object)` called when the case ends. Not for `run`. */
void rb_defer(struct rb_case *context, void (*release)(void *), void *object);

/* Between the host and the variant's space, in any direction. It waits for the GPU. */
void rb_copy(struct rb_case *context, void *target, const void *source, size_t bytes);

/* ---- Within a case of a plug-in's workload ---- */

/* Names memory that every run writes whole and does not read first. It is filled with NaN before
 * a run that is checked. For a set-up. */
void rb_output(struct rb_case *context, void *memory, size_t bytes);

/* The case is `wrong` unless `found` is within `bound` of `expected`. For the check. */
void rb_expect(struct rb_case *context, const char *array, int64_t index, double found,
               double expected, double bound);

/*
 * The rest is for RB_COMMUNICATES. Every rank makes the same calls in the same order, even with a
 * `count` of 0 or after an rb_fail in `run`. They are ordered with the work on `stream`. Each
 * buffer is a pointer as rb_alloc_comm returned it.
 */

/* Like rb_alloc. For the workload's set-up, and for that of a variant of the allreduce. */
void *rb_alloc_comm(struct rb_case *context, size_t bytes);

/* RB_OP_SUM, or RB_OP_MIN or RB_OP_MAX of at most 32 values; RB_F32, RB_F64 or RB_I64. Under
 * NVSHMEM a rank that is ahead may write your `recvbuf`, so a loop uses two of them in turn. */
void rb_allreduce(struct rb_case *context, const void *sendbuf, void *recvbuf, int64_t count,
                  enum rb_type type, enum rb_op op);

/* In bytes from the start of the two buffers. */
struct rb_message {
    int peer;
    size_t send_offset, send_bytes;
    size_t receive_offset, receive_bytes;
};

/* At most one message for each other rank, listed on both ends. For the workload's set-up. After
 * NULL, the case has failed: return. */
struct rb_exchange *rb_exchange_create(struct rb_case *context, const struct rb_message *messages,
                                       int count);

/* Work between the two overlaps the transfer. It must not write what is sent, touch what is
 * received, or communicate. Both are called before your function returns. */
void rb_exchange_begin(struct rb_exchange *exchange, const void *sendbuf, void *recvbuf);
void rb_exchange_end(struct rb_exchange *exchange);

/* ---- The entry point ---- */

struct rb_plugin_entry {
    int version;
    void (*declare)(struct rb_plugin *);
    const char *(*launch_error)(void);
};

extern __attribute__((visibility("default"))) const struct rb_plugin_entry rb_plugin_entry;

#ifdef __CUDACC__
/* nvcc gives a plug-in a CUDA runtime of its own, so only the plug-in can ask for its errors. */
static inline const char *rb_launch_error(void)
{
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? NULL : cudaGetErrorString(status);
}
#define RB_LAUNCH_ERROR rb_launch_error
#else
#define RB_LAUNCH_ERROR NULL
#endif

/* Write `RB_PLUGIN(plugin) { ... }` once, outside any namespace, with your rb_add_ calls in it. */
#define RB_PLUGIN(name)                                                                            \
    static void rb_declare(struct rb_plugin *);                                                    \
    const struct rb_plugin_entry rb_plugin_entry = {RB_PLUGIN_VERSION, rb_declare,                 \
                                                    RB_LAUNCH_ERROR};                              \
    static void rb_declare(struct rb_plugin *name) /* NOLINT(bugprone-macro-parentheses) */

#ifdef __cplusplus
}
#endif

#endif
