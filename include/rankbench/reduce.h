/*
 * Sums, dot products and extremes of arrays on the GPU, and of their rows or segments.
 *
 * Every call queues its work on `stream` and returns. None allocates or waits, and all can be
 * captured in a CUDA graph.
 */
#ifndef RB_REDUCE_H
#define RB_REDUCE_H

#include <rankbench/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A NaN in the data gives NaN, in the extremes too. Integer sums wrap around at 64 bits. With no
 * elements, RB_OP_MIN gives infinity or INT32_MAX, RB_OP_MAX minus infinity or INT32_MIN, and the
 * others 0. The last two ops give the extreme and its lowest index: that of the first NaN if there
 * is one, and -1 with no elements. An extreme of -0 may come back as +0.
 */
enum rb_op {
    RB_OP_SUM,
    RB_OP_SUMSQ,
    RB_OP_DOT,
    RB_OP_MIN,
    RB_OP_MAX,
    RB_OP_MAXABS,
    RB_OP_ARGMIN,
    RB_OP_ARGMAX
};

/* The terms of a reduction have the type of its elements, but RB_F32 for RB_F16 and RB_BF16, and
 * RB_I64 for RB_I32. */
struct rb_reduction {
    enum rb_op op;
    enum rb_type type; /* of x and y: any but RB_I64 */
    int64_t count;
    const void *x;
    const void *y; /* for RB_OP_DOT */
    void *result;  /* one value; the call overwrites it */

    /* The rest may be 0. */
    enum rb_type result_type; /* the type of the terms. A sum of RB_F32 may ask for RB_F64 */
    int block_size, blocks;   /* the launch shape of an exact sum; it does not change the result */
    int64_t *index;           /* one value, which RB_OP_ARGMIN and RB_OP_ARGMAX need */
    uint64_t reserved[3];
};

/* It serves one call at a time: streams that run at once need one each. */
struct rb_workspace {
    void *memory; /* set by rb_workspace_init */
};

/* The size of a workspace, for any reduction. */
size_t rb_workspace_bytes(void);

/* Makes a workspace of the caller's GPU memory, and clears that on `stream`. The caller must not
 * write to the memory afterwards, and frees it after the last call has run. */
rb_status rb_workspace_init(struct rb_workspace *workspace, void *memory, size_t bytes,
                            rb_stream stream);

/*
 * The fast reduction: one kernel, which adds in a tree. A thread adds its own terms in their type,
 * and the threads' sums are added in `result_type`. Arrays that start on 16 bytes are read fastest.
 *
 * Determinism: the same bits on every run with the same data, GPU model and build of the library.
 */
rb_status rb_reduce(const struct rb_reduction *reduction, const struct rb_workspace *workspace,
                    rb_stream stream);

#define RB_SEGMENTS_MAX ((int64_t)1 << 38) /* `count` and `segments` must be less */

struct rb_segments {
    enum rb_op op;     /* any but RB_OP_DOT */
    enum rb_type type; /* of x: any but RB_I64 */
    int64_t count;
    const void *x;
    int64_t segments;
    int64_t length;         /* of every segment; 0 with `offsets` */
    const int64_t *offsets; /* or NULL. Segment i is from offsets[i] up to offsets[i + 1] */
    void *results;          /* one for each segment, in the type of the terms */
    int64_t *indices;       /* for RB_OP_ARGMIN and RB_OP_ARGMAX: from each segment's start */

    /* The rest may be 0. */
    rb_status *error; /* in memory that the GPU can reach: see below */
    uint64_t reserved[4];
};

/*
 * Reduces each segment of x, such as each row of a tensor. The segments may have any lengths, and
 * need not cover all of x.
 *
 * Only the GPU reads the offsets. If they fall, or leave the range from 0 to `count`, it writes
 * RB_ERROR_SEGMENT_OFFSETS to `*error`, and the results mean nothing. It still stays inside the
 * arrays. With no segments, it reads nothing. No call clears `*error`, so one look serves many
 * calls.
 *
 * Determinism: the same bits on every run with the same data, address of x modulo 128, GPU model
 * and build of the library.
 */
rb_status rb_reduce_segments(const struct rb_segments *segments,
                             const struct rb_workspace *workspace, rb_stream stream);

/*
 * The exact sum of the terms, rounded once. The terms of RB_OP_SUMSQ and RB_OP_DOT are the products
 * as their type rounds them. Extremes and integer sums are exact anyway, and go to rb_reduce.
 *
 * Determinism: the same value on every GPU, for every order of the terms.
 */
rb_status rb_reduce_exact(const struct rb_reduction *reduction,
                          const struct rb_workspace *workspace, rb_stream stream);

/*
 * The two steps of rb_reduce_exact, for a sum over several arrays or GPUs. A superaccumulator is
 * this many int64_t on the GPU, and all zeros stand for 0. Adding two of them word by word, as
 * MPI_SUM or ncclSum does, adds their sums exactly. The total may have up to 2^34 terms.
 */
enum { RB_SUPERACCUMULATOR_WORDS = 80 };

/* Adds the terms of a floating-point sum. It does not use the reduction's `result`. */
rb_status rb_superaccumulator_add(int64_t *superaccumulator, const struct rb_reduction *reduction,
                                  rb_stream stream);

/* Rounds `count` consecutive superaccumulators to as many RB_F32 or RB_F64, and clears them. */
rb_status rb_superaccumulator_round(int64_t *superaccumulators, int count, enum rb_type type,
                                    void *results, rb_stream stream);

#ifdef __cplusplus
}
#endif

#endif
