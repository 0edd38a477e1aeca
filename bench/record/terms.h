/* prediction_terms.csv, as rank 0 keeps it. docs/predict.md has its columns. */
#pragma once

#include "bench/config/pool.h"
#include "bench/measure/lockstep.h"
#include "bench/measure/statistics.h"
#include "bench/measure/tap.h"
#include "bench/record/folder.h"

#define TERMS_FILE "prediction_terms.csv"

/* The time of a share, or of one of its calls. NaN and -1 stand for "none". */
struct term {
    const char *base_id;
    int ranks;
    const struct comm_call *call; /* NULL for the share, whose row finishes the target */
    int call_index;
    int node_peers; /* of a halo: those on the share's own node */
    int measured_ranks, measured_nodes;
    int node_ranks;          /* that the target has on a node */
    int measured_node_ranks; /* that worked on the share's node; 0 where each has its own GPU */
    struct waiting waiting;
    struct summary summary;
    double hidden_share;
    bool preempted;     /* for the share: it, or any replay of its calls */
    const char *reason; /* why the target is refused, or empty */
};

struct terms {
    const struct folder *folder;
    struct scope *pool;
    struct map *reasons; /* of the finished targets */
    bool has_header;
};

/* Checks and repairs the file, if there is one. Its preempted targets count as unfinished. */
int terms_open(struct terms *terms, const struct folder *folder, struct scope *pool,
               struct error *error);

int terms_append(struct terms *terms, const struct term *term, struct error *error);

/* Why a target was refused; empty if it was measured, and NULL if it is not finished. */
const char *terms_reason(const struct terms *terms, const char *base_id, int ranks);
