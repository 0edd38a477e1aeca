/*
 * tuned: one launch and no accumulator to clear. Large sums are bound by memory (packs.cuh), and
 * small ones by the trips between blocks (relay.cuh), so what one block can load at once gets one.
 */
#include "kernels/lib/gpu/knob.h"
#include "kernels/lib/reduction/relay.cuh"
#include "kernels/reduce/packs.cuh"

template <class Terms, class Acc>
__global__ static void __launch_bounds__(MOST_THREADS)
    reduce_in_one_pass(Terms terms, int64_t count, relay relay, Acc *result)
{
    using Op = typename Terms::Op;
    using Term = typename Terms::Term;
    relay_warm<Acc>(relay);
    Term even = Op::template identity<Term>(), odd = even;
    for_each_term(terms, count, [&](int lane, Term term) {
        Term &value = lane % 2 ? odd : even;
        value = Op()(value, term);
    });
    relay_reduce<Op>(relay, Acc(Op()(even, odd)), result);
}

static Grid shape_for(const reduce_task *task)
{
    const gpu_info *gpu = gpu_current();
    const int64_t warps = max_i64(1, tiles_of(task, WARP));
    if (warps * WARP <= KNOB("K_ONE", 512))
        return {1, unsigned(min_i64(warps * WARP * KNOB("K_WIDEN", 1), 1024))};
    int threads = KNOB("K_MIN", 128);
    while (threads < KNOB("K_MAX", 512) &&
           tiles_of(task, threads) > min_i64(threads, KNOB("K_BLOCKS", 1000)))
        threads *= 2;
    const int resident = gpu->multiprocessors * (KNOB("K_RES", 1024) / threads);
    return {unsigned(min_i64(tiles_of(task, threads), resident)), unsigned(threads)};
}

void reduce_tuned(const reduce_task *task, relay *relay)
{
    with_terms(task, [&](auto terms, auto *result) {
        launch(reduce_in_one_pass<decltype(terms), std::remove_pointer_t<decltype(result)>>,
               shape_for(task), terms, task->count, relay_advance(relay), result);
    });
}

chain reduce_tuned_chain(const reduce_task *task)
{
    const Grid grid = shape_for(task);
    const int64_t tiles_each = divide_up(tiles_of(task, int(grid.threads.x)), grid.blocks.x);
    const int64_t two_trees = 20;
    return {tiles_each * LOADS_IN_FLIGHT * 2 + 2,
            two_trees + divide_up(grid.blocks.x, grid.threads.x)};
}
