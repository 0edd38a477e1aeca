/* Even shares, which every workload splits its indices by. */
#include "tests/unit/seeded.h"

static void shares_tile_evenly(void **state)
{
    (void)state;
    for (int round = 0; round < 2000; round++) {
        const int64_t total = draw_below(INT64_C(1) << draw_below(62)), parts = 1 + draw_below(70);
        struct span last = {0, 0};
        for (int64_t part = 0; part < parts; part++) {
            const struct span share = span_part(total, parts, part);
            assert_int_equal(share.first, span_end(last));
            assert_in_range(share.count, total / parts, part ? last.count : total / parts + 1);
            last = share;
        }
        assert_int_equal(span_end(last), total);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shares_tile_evenly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
