/* What one warp of a block does with a superaccumulator in shared memory. */
#pragma once

#include "kernels/primitives/reduce/block.cuh"
#include "kernels/primitives/reduce/superaccumulator.h"

/*
 * A thread's exact sum, by the method of ExBLAS: a floating-point expansion in front of a
 * superaccumulator. The thread adds into a few doubles by error-free additions (TwoSum), each
 * passing on what the one before could not hold; for most data the first takes all. What the last
 * cannot hold goes to the superaccumulator by atomics.
 */

__device__ __noinline__ static void accumulate(int64_t *words, double term)
{
    const term_digits digits = superaccumulator_split(term);
    for (int i = 0; i < TERM_DIGITS; i++)
        if (digits.digit[i])
            Sum::atomic(words + digits.first + i, digits.digit[i]);
}

/* It orders doubles by their exponents. */
__device__ inline unsigned high_word_of_magnitude(double value)
{
    return __double2hiint(value) & 0x7fffffff;
}

/* Whether a double holds every partial sum of these floats, because their exponents are close. */
template <int Size>
__device__ inline bool sums_without_rounding(const float (&batch)[Size])
{
    static_assert(Size <= 16);
    constexpr unsigned SPARE_BITS = 53 - 24 - 4, EXPONENT_STEP = 1U << 24;
    unsigned largest = 0, smallest = UINT_MAX;
#pragma unroll
    for (const float term : batch) {
        const unsigned without_sign = __float_as_uint(term) << 1;
        largest = max(largest, without_sign);
        smallest = min(smallest, without_sign - 1); /* which leaves out zeros */
    }
    return largest - smallest < SPARE_BITS * EXPONENT_STEP;
}

struct Expansion {
    static constexpr int LEVELS = 3; /* 159 bits: f64 terms over 24 decades need no atomic */
    static constexpr unsigned EXPONENT_STEP = 1U << 20; /* in the high word of a double */
    /* Sums of terms below 2^960 cannot overflow. */
    static constexpr unsigned HUGE_HIGH_WORD = (1023 + 960) * EXPONENT_STEP;

    int64_t *words; /* of the superaccumulator */
    double level[LEVELS] = {};

    template <int Size>
    __device__ void add(const float (&batch)[Size])
    {
        if (!sums_without_rounding(batch))
            return add_each(batch);
        double sum[] = {batch[0]};
#pragma unroll
        for (int i = 1; i < Size; i++)
            sum[0] += batch[i];
        add_each(sum);
    }

    template <int Size>
    __device__ void add(const double (&batch)[Size])
    {
        add_each(batch);
    }

    /* A level takes the whole batch, so that its additions need not wait for tests. The intrinsics
     * keep the compiler from fusing a term's product into the sum. */
    template <int Size, class Term>
    __device__ void add_each(const Term (&batch)[Size])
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

    /*
     * Moves a whole warp's doubles to the superaccumulator, about 45 bits at a time. Adding and
     * subtracting a large power of two splits off their leading bits, and these sum without
     * rounding (ExtractScalar of Rump, Ogita and Oishi).
     */
    __device__ void flush_warp()
    {
        constexpr int HEADROOM_BITS = 8;
        static_assert(2 * WARP * LEVELS < 1 << HEADROOM_BITS);
        const int lane = threadIdx.x % WARP;
        for (;;) {
            unsigned largest = 0;
            for (const double held : level)
                largest = max(largest, high_word_of_magnitude(held));
            const unsigned exponent = warp_max(largest) / EXPONENT_STEP;
            if (exponent == 0)
                break;
            const double power = __hiloint2double((exponent + HEADROOM_BITS) * EXPONENT_STEP, 0);
            double sum = 0;
            for (double &held : level) {
                const double leading = (power + held) - power;
                held -= leading;
                sum += leading;
            }
            const term_digits digits = superaccumulator_split(warp_reduce<Sum>(sum));
            int64_t digit = 0;
            for (int i = 0; i < TERM_DIGITS; i++)
                digit += digits.digit[i] * (lane == i);
            if (digit)
                Sum::atomic(words + digits.first + lane, digit);
        }
#pragma unroll
        for (const double subnormal : level)
            if (subnormal != 0)
                accumulate(words, subnormal);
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
__device__ inline void round_words(int64_t *words, rb_type type, void *result)
{
    unsigned past_last = 0, from_first = 1; /* limbs up to the last, and from the first on */
    for_each_word([&](int i) {
        if (i < LIMBS && words[i])
            past_last = i + 1, from_first = max(from_first, unsigned(LIMBS - i));
    });
    __syncwarp();
    const int first = LIMBS - warp_max(from_first), last = int(warp_max(past_last)) - 1;
    if (threadIdx.x % WARP > 0)
        return;
    const double sum = superaccumulator_round(words, first, last, type);
    if (type == RB_F32)
        *static_cast<float *>(result) = float(sum);
    else
        *static_cast<double *>(result) = sum;
}
