/* An allreduce in one kernel: every GPU reads all ranks' terms through peer pointers. */
#include <cuda/atomic>
#include <rankbench/plugin.h>

/* Few blocks, since those of all ranks wait for each other and so must all be running. */
constexpr int MAX_RANKS = 16, MAX_BLOCKS = 16, THREADS = 512;
constexpr int64_t TIMEOUT_CYCLES = 20'000'000'000; /* about ten seconds */

/* How many barriers each block of each rank has reached. */
using Flags = uint64_t[MAX_BLOCKS][MAX_RANKS];

struct Peers {
    int rank, ranks;
    uint64_t barriers; /* that earlier calls have passed */
    const void *terms[MAX_RANKS];
    Flags *flags[MAX_RANKS];
};

/* Between the blocks of one index on all ranks. After a timeout it goes on, and the sum is wrong.
 */
__device__ void barrier(const Peers &peers, uint64_t number)
{
    using Flag = cuda::atomic_ref<uint64_t, cuda::thread_scope_system>;
    __syncthreads();
    if (const int other = threadIdx.x; other < peers.ranks) {
        Flag((*peers.flags[other])[blockIdx.x][peers.rank])
            .store(number, cuda::memory_order_release);
        const Flag arrived((*peers.flags[peers.rank])[blockIdx.x][other]);
        const int64_t deadline = clock64() + TIMEOUT_CYCLES;
        while (arrived.load(cuda::memory_order_acquire) < number && clock64() < deadline) {
        }
    }
    __syncthreads();
}

template <class T>
__global__ void pull(const __grid_constant__ Peers peers, int64_t count, T *sums)
{
    barrier(peers, peers.barriers + 1); /* all terms are written */
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS) {
        T sum = 0;
        for (int rank = 0; rank < peers.ranks; rank++)
            sum += static_cast<const T *>(peers.terms[rank])[i];
        sums[i] = sum;
    }
    barrier(peers, peers.barriers + 2); /* all have read them, so they may change */
}

static void setup(rb_allreduce_args *args)
{
    if (args->ranks > MAX_RANKS || args->sendbuf == args->recvbuf)
        return rb_skip(args->context, "it sums up to %d ranks, and not in place", MAX_RANKS);
    auto *peers = static_cast<Peers *>(rb_alloc_host(args->context, sizeof(Peers)));
    void *flags = rb_alloc_comm(args->context, sizeof(Flags));
    if (!peers || !flags)
        return;
    *peers = {args->rank, args->ranks};
    for (int rank = 0; rank < args->ranks; rank++) {
        peers->terms[rank] = rb_peer_pointer(args->context, args->sendbuf, rank);
        peers->flags[rank] = static_cast<Flags *>(rb_peer_pointer(args->context, flags, rank));
        if (!peers->terms[rank] || !peers->flags[rank])
            return rb_skip(args->context, "it needs peer pointers: use comm: ipc, on one node");
    }
    args->state = peers;
}

template <class T>
static void launch(const rb_allreduce_args *args, const Peers &peers)
{
    const int64_t needed = (args->count + THREADS - 1) / THREADS;
    const unsigned blocks = needed < MAX_BLOCKS ? unsigned(needed) : MAX_BLOCKS;
    pull<<<blocks, THREADS, 0, args->stream>>>(peers, args->count, static_cast<T *>(args->recvbuf));
}

static void run(const rb_allreduce_args *args)
{
    auto *peers = static_cast<Peers *>(args->state);
    (args->type == RB_F32 ? launch<float> : launch<double>)(args, *peers);
    peers->barriers += 2;
}

RB_PLUGIN(plugin)
{
    const rb_variant variant = {
        .name = "pull",
        .help = "one kernel that reads all ranks' terms through peer pointers",
        .space = RB_GPU,
        .dtypes = "f32, f64",
    };
    rb_add_allreduce(plugin, &variant, setup, run);
}
