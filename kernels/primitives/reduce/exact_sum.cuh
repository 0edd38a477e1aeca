/* What one warp of a block does with a superaccumulator in shared memory. */
#pragma once

#include "kernels/primitives/reduce/block.cuh"
#include "kernels/primitives/reduce/superaccumulator.h"

/* Shared memory has no atomic addition of 64 bits: atomicAdd would retry a compare-and-swap until
 * no other thread is in its way. So the two halves of the word are added one after the other. */
__device__ inline void add_to_shared_word(int64_t *word, int64_t value)
{
    __builtin_assume(__isShared(word));
    unsigned *halves = reinterpret_cast<unsigned *>(word);
    const unsigned before = atomicAdd(halves, unsigned(value));
    atomicAdd(halves + 1, unsigned((value + before) >> 32));
}

__device__ __noinline__ static void accumulate(int64_t *words, double term)
{
    const term_digits digits = superaccumulator_split(term);
    for (int i = 0; i < TERM_DIGITS; i++)
        if (digits.digit[i])
            add_to_shared_word(words + digits.first + i, digits.digit[i]);
}

/* It orders doubles by their exponents. */
__device__ inline unsigned high_word_of_magnitude(double value)
{
    return __double2hiint(value) & 0x7fffffff;
}

/* Every lane gets the sum. Two instructions, where the GPU has them. */
__device__ inline int64_t warp_sum_in_64_bits(int value)
{
#if __CUDA_ARCH__ >= 800
    return int64_t(__reduce_add_sync(ALL_LANES, value >> 16)) * 0x10000 +
           __reduce_add_sync(ALL_LANES, value & 0xffff);
#else
    return warp_reduce<Sum>(int64_t(value));
#endif
}

/*
 * Takes from `value` the nearest multiple of 2^bit times the smallest subnormal, and returns the
 * multiplier, which must be below 2^22 for a float and 2^31 for a double. Adding a large number
 * rounds the value to such a multiple (ExtractScalar of Rump, Ogita and Oishi). The intrinsics keep
 * the compiler from fusing a term's product into the sum.
 */
__device__ inline int take_digit(double &value, int bit)
{
    const double large = __hiloint2double((bit + 1) << 20 | 1 << 19, 0);
    const double sum = __dadd_rn(value, large);
    value = __dsub_rn(value, sum - large);
    return __double2loint(sum);
}

__device__ inline int take_digit(float &value, int bit)
{
    const float large = __int_as_float((bit + 1) << 23 | 1 << 22);
    const float sum = __fadd_rn(value, large);
    value = __fsub_rn(value, sum - large);
    return __float_as_int(sum) - __float_as_int(large);
}

/*
 * A thread's exact sum, by the method of ExBLAS: a floating-point expansion in front of a
 * superaccumulator. The thread adds into a few doubles by error-free additions (TwoSum), each
 * passing on what the one before could not hold; for most data the first takes all. What the last
 * cannot hold goes to the superaccumulator by atomics, which is slow.
 *
 * It needs no more shared memory than the superaccumulator, so it suits a kernel that has other
 * work too. digit_table.cuh needs more, and is fast for any data.
 */
struct Expansion {
    static constexpr int LEVELS = 3; /* 159 bits: f64 terms over 24 decades need no atomic */
    static constexpr unsigned EXPONENT_STEP = 1U << 20; /* in the high word of a double */
    /* Sums of terms below 2^930 cannot overflow, not even in take_digit. */
    static constexpr unsigned HUGE_HIGH_WORD = (1023 + 930) * EXPONENT_STEP;

    int64_t *words; /* of the superaccumulator */
    double level[LEVELS] = {};

    /* A level takes the whole batch, so that its additions need not wait for tests. The intrinsics
     * keep the compiler from fusing a term's product into the sum. */
    template <int Size>
    __device__ void add(const double (&batch)[Size])
    {
        double terms[Size];
        unsigned largest = 0;
#pragma unroll
        for (int i = 0; i < Size; i++) {
            terms[i] = batch[i];
            largest = max(largest, high_word_of_magnitude(terms[i]));
        }
#pragma unroll
        for (double &held : level) {
            if (largest >= HUGE_HIGH_WORD)
                break;
            unsigned lost_bits = 0;
#pragma unroll
            for (double &term : terms) {
                const double sum = __dadd_rn(held, term), taken = sum - held;
                term = (held - (sum - taken)) + __dsub_rn(term, taken);
                held = sum;
                lost_bits |= high_word_of_magnitude(term) | __double2loint(term);
            }
            if (!lost_bits)
                return;
        }
#pragma unroll
        for (const double term : terms)
            if (term != 0)
                accumulate(words, term);
    }

    /* Moves a whole warp's doubles to the superaccumulator, a limb at a time from the top. Each
     * lane keeps the sum for one limb, so that the atomics of up to 32 limbs run at once. */
    __device__ void flush_warp()
    {
        const unsigned lane = threadIdx.x % WARP;
        unsigned largest = 0;
        for (const double held : level)
            largest = max(largest, high_word_of_magnitude(held));
        const unsigned top_bit = warp_max(largest) / EXPONENT_STEP + DBL_MANT_DIG - 2;
        int64_t kept = 0;
#pragma unroll 1
        for (unsigned limb = top_bit / LIMB_BITS;; limb--) {
            int digits = 0;
            bool has_rest = false;
            for (double &held : level) {
                digits += take_digit(held, limb * LIMB_BITS);
                has_rest |= held != 0;
            }
            const bool is_last = !__any_sync(ALL_LANES, has_rest);
            const int64_t sum = warp_sum_in_64_bits(digits);
            kept = lane == limb % WARP ? sum : kept;
            if (!is_last && limb % WARP > 0)
                continue;
            if (kept)
                add_to_shared_word(words + limb / WARP * WARP + lane, kept);
            if (is_last)
                return;
            kept = 0;
        }
    }
};

constexpr int WORDS = RB_SUPERACCUMULATOR_WORDS;

/* Calls body(i) for each word that this lane of a warp looks after. */
template <class Body>
__device__ inline void for_each_word(Body body)
{
#pragma unroll
    for (int first = 0; first < WORDS; first += WARP)
        if (const int i = first + threadIdx.x % WARP; i < WORDS)
            body(i);
}

__device__ inline void add_words(int64_t *total, const int64_t *words)
{
    for_each_word([&](int i) {
        if (words[i])
            Sum::atomic(total + i, words[i]);
    });
}

/* Takes a total that other blocks have added to, and clears it. */
__device__ inline void move_words(int64_t *words, int64_t *total)
{
    for_each_word([&](int i) { words[i] = __ldcg(total + i); });
    for_each_word([&](int i) { total[i] = 0; });
}

/* One lane rounds, so the others first find the few limbs that are in use. */
__device__ inline void round_words(const int64_t *words, rb_type type, void *result)
{
    const int lane = threadIdx.x % WARP;
    unsigned past_last = 0, from_first = 1; /* limbs up to the last, and from the first on */
    __syncwarp();
#pragma unroll
    for (int start = 0; start < LIMBS; start += WARP) {
        const int i = min(start + lane, LIMBS - 1); /* a test would make the loads wait in turn */
        if (words[i])
            past_last = i + 1, from_first = max(from_first, unsigned(LIMBS - i));
    }
    const int first = LIMBS - warp_max(from_first), last = int(warp_max(past_last)) - 1;
    if (lane > 0)
        return;
    const double sum = superaccumulator_round(words, first, last, type);
    if (type == RB_F32)
        *static_cast<float *>(result) = float(sum);
    else
        *static_cast<double *>(result) = sum;
}
