/* The ordered sum of one-shot and two-shot. */
#include "kernels/core/floats.cuh"
#include "kernels/distributed/shots.h"

template <class T, bool IsMax, int Size>
__global__ static void combine_ranks(const char *__restrict__ terms, size_t stride, int ranks,
                                     int64_t packs, Pack<T, Size> *__restrict__ totals)
{
    const int64_t index = thread_index();
    if (index >= packs)
        return;
    const auto term_of = [=](int rank) {
        return reinterpret_cast<const Pack<T, Size> *>(terms + rank * stride)[index];
    };
    Pack<T, Size> pack = term_of(0);
    Widened<T> total[Size];
    for (int i = 0; i < Size; i++)
        total[i] = pack.at[i];
#pragma unroll 4
    for (int rank = 1; rank < ranks; rank++) {
        pack = term_of(rank);
        for (int i = 0; i < Size; i++)
            if constexpr (IsMax)
                total[i] = max_i64(total[i], pack.at[i]);
            else
                total[i] += Widened<T>(pack.at[i]);
    }
    for (int i = 0; i < Size; i++)
        pack.at[i] = T(total[i]);
    totals[index] = pack;
}

/* With the widest loads that the addresses and the length allow. */
template <class T, bool IsMax = false, int Size = Pack<T>::SIZE>
static cudaError_t launch_combine(cudaStream_t stream, reduction terms, int ranks, size_t stride)
{
    const size_t low_bits = reinterpret_cast<uintptr_t>(terms.sendbuf) | stride |
                            reinterpret_cast<uintptr_t>(terms.recvbuf) | reduction_bytes(&terms);
    if constexpr (Size > 1)
        if (low_bits % sizeof(Pack<T, Size>))
            return launch_combine<T, IsMax, 1>(stream, terms, ranks, stride);
    const int64_t packs = terms.count / Size;
    return launch_on(stream, combine_ranks<T, IsMax, Size>, grid_over(packs),
                     static_cast<const char *>(terms.sendbuf), stride, ranks, packs,
                     static_cast<Pack<T, Size> *>(terms.recvbuf));
}

void shots_combine_gpu(gpu *gpu, stream_id stream, reduction terms, int ranks, size_t stride)
{
    using Launcher = cudaError_t (*)(cudaStream_t, reduction, int, size_t);
    const Launcher sums[] = {launch_combine<float>,    launch_combine<double>,
                             launch_combine<uint32_t>, launch_combine<uint64_t>,
                             launch_combine<__half>,   launch_combine<__nv_bfloat16>};
    const Launcher maximum = launch_combine<int64_t, true>;
    const Launcher launcher = terms.op == COMM_MAX ? maximum : sums[terms.dtype];
    gpu_note(gpu, launcher(gpu->streams[stream], terms, ranks, stride), "a kernel launch");
}
