/*
 * tuned: one launch and no accumulator to clear. Large sums are bound by memory (packs.cuh). Small
 * ones are bound by latency: what one block can load at once gets one block, in a kernel with
 * little code to fetch, and the rest take one more trip, between blocks (relay.cuh).
 */
#include "kernels/lib/gpu/knob.h"
#include "kernels/lib/reduction/relay.cuh"
#include "kernels/reduce/packs.cuh"

template <class Terms, class Acc, int Loads, bool Single>
__global__ static void __launch_bounds__(MOST_THREADS)
    reduce_in_one_pass(Terms terms, int64_t count, relay relay, Acc *result)
{
    using Op = typename Terms::Op;
    using Term = typename Terms::Term;
    if (!Single)
        relay_warm<Acc>(relay);
    const Term leftover = leftover_term(terms, count);
    Term value = Op::template identity<Term>();
    const unsigned workers =
        gridDim.x - 1; /* the last block only collects, and so starts at once */
    for_each_batch<Loads, Single>(terms, Single || blockIdx.x < workers ? count : 0, workers,
                                  [&](auto &batch) {
                                      constexpr int SIZE = sizeof batch / sizeof(Term);
#pragma unroll
                                      for (int step = 1; step < SIZE; step *= 2)
#pragma unroll
                                          for (int i = 0; i < SIZE; i += 2 * step)
                                              batch[i] = Op()(batch[i], batch[i + step]);
                                      value = Op()(value, batch[0]);
                                  });
    const Acc of_thread = Op()(value, leftover);
    if (!Single)
        return relay_reduce<Op>(relay, of_thread, result);
    const Acc total = block_reduce<Op>(of_thread);
    if (threadIdx.x == 0)
        *result = total;
}

static int loads_for(const reduce_task *task)
{
    return packs_of(task) <= KNOB("K_L1", 256) ? 1 : MOST_LOADS_IN_FLIGHT;
}

static Grid shape_for(const reduce_task *task)
{
    const gpu_info *gpu = gpu_current();
    const int64_t lanes = max_i64(1, divide_up(packs_of(task), loads_for(task)));
    if (lanes <= KNOB("K_ONE", 1024))
        return {1, unsigned(divide_up(lanes, WARP) * WARP)};
    int threads = KNOB("K_MIN", 256);
    while (threads < KNOB("K_MAX", 512) && divide_up(lanes, threads) > KNOB("K_BLOCKS", 132))
        threads *= 2;
    return {unsigned(min_i64(divide_up(lanes, threads), KNOB("K_MOST", 8192))) + 1,
            unsigned(threads)};
}

void reduce_tuned(const reduce_task *task, relay *relay)
{
    with_terms(task, [&](auto terms, auto *result) {
        using Terms = decltype(terms);
        using Acc = std::remove_pointer_t<decltype(result)>;
        const Grid grid = shape_for(task);
        launch(grid.blocks.x > 1      ? reduce_in_one_pass<Terms, Acc, MOST_LOADS_IN_FLIGHT, false>
               : loads_for(task) == 1 ? reduce_in_one_pass<Terms, Acc, 1, true>
                                      : reduce_in_one_pass<Terms, Acc, MOST_LOADS_IN_FLIGHT, true>,
               grid, terms, task->count, relay_advance(relay), result);
    });
}

chain reduce_tuned_chain(const reduce_task *task)
{
    constexpr int BATCH_TREE = 4, BLOCK_TREE = 10;
    const Grid grid = shape_for(task);
    const int64_t threads = max_i64(grid.blocks.x - 1, 1) * grid.threads.x;
    return {divide_up(packs_of(task), threads) + BATCH_TREE + 1,
            2 * BLOCK_TREE + divide_up(grid.blocks.x, grid.threads.x)};
}
