/*
 * A warp's segmented scan of one tile of elements, in shared memory. Afterwards the result of each
 * segment that ends in the tile stands at the place of its last element.
 *
 * A lane has a row of consecutive elements, and a word with a bit for each that ends a segment. It
 * scans its row, and then joins what earlier lanes have of the first segment that ends in it. So a
 * tile is the same work whatever the lengths are, and no lane waits for another's loop.
 *
 * An index is not carried along. A lane sets a bit for each record, which is an element that beats
 * all before it in its segment. The last record of a segment is its extreme.
 */
#pragma once

#include "kernels/primitives/reduce/terms.cuh"

template <class Terms>
struct ScannedTile {
    using T = typename Terms::Data;
    using Term = typename Terms::Term;
    using Op = typename Terms::Op;
    using Result = Placed<Terms, int>; /* its index counts from the warp's first tile */

    static constexpr int PACK = Pack<T>::SIZE, ROW = LOADS_IN_FLIGHT * PACK, ELEMENTS = WARP * ROW;

    /* The gap puts the rows in different banks. */
    union Row {
        PackBits packs[LOADS_IN_FLIGHT];
        Pack<Term> scanned[ROW / Pack<Term>::SIZE + 1];
    };

    Row rows[WARP];
    unsigned ends[1 + WARP]; /* the first word takes an end before the tile */
    struct alignas(8) Places {
        unsigned records;
        int earlier_index; /* of the row's first segment, if an earlier row has its extreme */
    } places[WARP];

    __device__ static Result identity(int index)
    {
        return placed<Terms>(Terms::of(Terms::neutral()), index);
    }

    /* For an element's type before the scan, and a term's after it. */
    template <class Value>
    __device__ Value &at(unsigned place)
    {
        constexpr unsigned GAP = sizeof(Row) / sizeof(Value) - ROW;
        return reinterpret_cast<Value *>(rows)[place + place / ROW * GAP];
    }

    /* Lane l brings the packs l, l + 32 and so on. */
    __device__ void store(const PackBits (&loaded)[LOADS_IN_FLIGHT], unsigned lane)
    {
        constexpr int ROWS_OF_LOAD = WARP / LOADS_IN_FLIGHT;
        PackBits *own = rows[lane / LOADS_IN_FLIGHT].packs + lane % LOADS_IN_FLIGHT;
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            own[i * ROWS_OF_LOAD * sizeof(Row) / PACK_BYTES] = loaded[i];
        ends[1 + lane] = 0;
    }

    /* A segment ends before this place, which is from 0 to ELEMENTS. */
    __device__ void mark_end(unsigned after)
    {
        const unsigned bit = after + ROW - 1;
        atomicOr(ends + bit / ROW, 1U << bit % ROW);
    }

    /* Sets `bit` in `records` if the term beats the running extreme. */
    __device__ static Term next_extreme(Term running, Term term, bool is_start, unsigned &records,
                                        unsigned bit)
    {
        if constexpr (std::is_same_v<Term, float>) {
            /* Comparisons and selections bound this loop, and this form has the fewest. Adding 0
             * leaves one zero and one NaN, so a record is where the bits change. */
            const float next = is_start ? term + 0 : Op()(running, term + 0);
            asm("{ .reg .pred p; setp.ne.b32 p, %1, %2; @p add.u32 %0, %0, %3; }"
                : "+r"(records)
                : "r"(same_bits<int>(next)), "r"(same_bits<int>(running)), "r"(bit));
            return next;
        } else {
            const bool is_record = Op::beats(term, running);
            records |= is_record ? bit : 0;
            return is_start || is_record ? term : running;
        }
    }

    /* Returns the running result at the row's end, and the row's records. */
    __device__ static Term scan_row(Row &row, unsigned ends, unsigned &records)
    {
        const unsigned starts = ends << 1 | 1;
        PackBits packs[LOADS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            packs[i] = row.packs[i];
        records = 0;
        Term running = {};
        Pack<Term> scanned;
#pragma unroll
        for (int i = 0; i < ROW; i++) {
            const Term term = Terms::of(same_bits<Pack<T>>(packs[i / PACK]).at[i % PACK]);
            const bool is_start = starts >> i & 1;
            if constexpr (Terms::HAS_INDEX)
                running = next_extreme(running, term, is_start, records, 1U << i);
            else
                running = is_start ? term : Op()(running, term);
            scanned.at[i % scanned.SIZE] = running;
            if ((i + 1) % scanned.SIZE == 0 && ends)
                row.scanned[i / scanned.SIZE] = scanned;
        }
        records |= starts;
        return running;
    }

    /* From the result so far of the segment that is open at the tile's start, to that of the one
     * that is open at its end. `origin` is the index of the tile's first element. */
    __device__ Result scan(Result open, int origin, unsigned lane)
    {
        const unsigned own_ends = ends[1 + lane];
        unsigned own_records;
        const Term last = scan_row(rows[lane], own_ends, own_records);
        const int first = origin + lane * ROW;
        Result tail = own_ends >> (ROW - 1) ? identity(first + ROW)
                                            : placed<Terms>(last, first + 31 - __clz(own_records));
        if (lane == 0 && !own_ends)
            tail = in_order<Op>(open, tail);
        tail = warp_segmented_scan<Op>(tail, __ballot_sync(ALL_LANES, own_ends) | 1);

        const Result passed = shuffle_from(tail, (lane + WARP - 1) % WARP);
        if (const Result earlier = lane ? passed : open; own_ends) {
            Term &result = at<Term>(lane * ROW + __ffs(own_ends) - 1);
            if constexpr (Terms::HAS_INDEX) {
                const bool wins = Op::beats(result, earlier.value);
                result = wins ? result : earlier.value;
                const unsigned lost = wins ? 0 : own_ends ^ (own_ends - 1);
                places[lane] = {own_records & ~lost, earlier.index};
            } else {
                result = Op()(earlier, result);
            }
        }
        return passed; /* only the first lane needs it */
    }

    /* Of the segment whose last element is at `place`. */
    __device__ Result result_at(unsigned place, int origin)
    {
        int index = 0;
        if constexpr (Terms::HAS_INDEX) {
            const Places row = places[place / ROW];
            const unsigned so_far = row.records << (31 - place % ROW);
            index = so_far ? origin + int(place) - __clz(so_far) : row.earlier_index;
        }
        return placed<Terms>(at<Term>(place), index);
    }
};
