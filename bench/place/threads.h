/* Pins a rank's OpenMP threads to its cores. */
#pragma once

#include "bench/place/node.h"

/* Starts the threads, pins each worker to a core, and notes their number in `place`. The process
 * must be bound already. Returns false if the system refused. */
bool threads_bind(const struct node *node, const struct binding *binding, struct rank_place *place);

/* Pins the calling thread, and its OpenMP threads, `offset` of the rank's cores past the places
 * that threads_bind chose. With fewer threads than cores, those are idle. */
void threads_move(int threads, int offset);

/* The main thread is pinned to the rank's first core only between these two calls. At other times
 * it has all the rank's cores, because the threads of CUDA, NCCL and MPI inherit its affinity. */
void threads_pin_main(void);
void threads_unpin_main(void);
