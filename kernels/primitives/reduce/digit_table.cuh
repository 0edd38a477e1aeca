/*
 * A block's exact sum in shared memory, at the same speed for any magnitudes. A term is cut into a
 * few short digits, and each digit is added to a 32-bit cell of a table by an atomic. The digit's
 * weight chooses the row, and the thread's lane the column. So the lanes of a warp never meet in a
 * bank, and no thread waits for the result of an atomic.
 */
#pragma once

#include "kernels/primitives/reduce/exact_sum.cuh"

/* Every thread of the block calls clear and add_to, with barriers around the calls of add. */
template <class T>
struct DigitTable {
    using Limits = std::numeric_limits<T>;
    static constexpr bool IS_DOUBLE = std::is_same_v<T, double>;

    /* Row r counts units of 2^(ROW_BITS r) times T's smallest subnormal. The digits of a float lie
     * two rows apart: with rows so close, two digits are enough. */
    static constexpr int ROW_BITS = IS_DOUBLE ? 18 : 8, DIGIT_BITS = IS_DOUBLE ? 18 : 16;
    static constexpr int DIGITS = IS_DOUBLE ? 4 : 2, ROWS_PER_DIGIT = DIGIT_BITS / ROW_BITS;
    static constexpr int ROWS =
        2 * (Limits::max_exponent - 1) / ROW_BITS + (DIGITS - 1) * ROWS_PER_DIGIT + 1;
    static_assert(Limits::digits + ROW_BITS <= DIGITS * DIGIT_BITS);

    /* The terms that a block may add between clear and add_to, if its lanes share them evenly. A
     * digit is at most 2^(DIGIT_BITS - 1) in magnitude, so they fill half of a cell at most. */
    static constexpr int64_t CAPACITY = int64_t(WARP) << (31 - DIGIT_BITS);

    alignas(int4) int cells[ROWS][WARP];

    __device__ void clear()
    {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < sizeof cells / sizeof(int4); i += blockDim.x)
            reinterpret_cast<int4 *>(cells)[i] = {};
    }

    /* A term that is not finite adds digits without a meaning. */
    __device__ void add(T term)
    {
        constexpr int EXPONENT_STEP = 1 << (Limits::digits - 1) % 32; /* in the high word */
        const auto bits = same_bits<SignedBits<T>>(term);
        const int high_word = int(bits >> (IS_DOUBLE ? 32 : 0));
        const int exponent = high_word & (INT_MAX - EXPONENT_STEP + 1);
        const unsigned lowest_bit = max(exponent - EXPONENT_STEP, 0); /* times EXPONENT_STEP */
        /* The asm hides where the row and the lane come from. Otherwise the compiler rewrites the
         * address, and needs more instructions for it. */
        unsigned row = lowest_bit / (ROW_BITS * EXPONENT_STEP), lane;
        asm("" : "+r"(row));
        asm("mov.u32 %0, %%laneid;" : "=r"(lane));

        /* A smaller exponent moves the term to row 0, where take_digit needs only constants. */
        const int moved = high_word - row * (ROW_BITS * EXPONENT_STEP);
        if constexpr (IS_DOUBLE)
            term = __hiloint2double(moved, int(bits));
        else
            term = __int_as_float(moved);
        int *cell = &cells[row][lane];
#pragma unroll
        for (int i = DIGITS - 1; i >= 0; i--)
            atomicAdd(cell + i * ROWS_PER_DIGIT * WARP, take_digit(term, i * DIGIT_BITS));
    }

    /* Adds the table to a superaccumulator in shared memory. A thread takes half a row. */
    __device__ void add_to(int64_t *words) const
    {
        constexpr int PACKS = WARP / 2 / Pack<int>::SIZE;
        constexpr int FIRST_BIT = 1074 + Limits::min_exponent - Limits::digits;
#pragma unroll 1
        for (unsigned half = threadIdx.x; half < 2 * ROWS; half += blockDim.x) {
            const unsigned row = half / 2;
            const auto *packs = reinterpret_cast<const Pack<int> *>(cells) + half * PACKS;
            int64_t sum = 0;
#pragma unroll
            for (int i = 0; i < PACKS; i++) { /* rows begin at different banks */
                const Pack<int> pack = packs[(i + row) % PACKS];
                for (const int cell : pack.at)
                    sum += cell;
            }
            if (sum == 0)
                continue;
            /* The sum spans two limbs. The lower part keeps a sign, so that it stays small. */
            const unsigned bit = FIRST_BIT + row * ROW_BITS, shift = bit % LIMB_BITS;
            const int low = int(unsigned(sum) << shift << (32 - LIMB_BITS)) >> (32 - LIMB_BITS);
            int64_t *limb = words + bit / LIMB_BITS;
            add_to_shared_word(limb, low);
            add_to_shared_word(limb + 1, (sum >> (LIMB_BITS - shift)) + (low < 0));
        }
    }
};
