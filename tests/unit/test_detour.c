/* The ranks that carry a share's messages in a replay, on made-up jobs. */
#include "bench/predict/detour.h"
#include "tests/unit/seeded.h"

enum { MAX_RANKS = 64, MAX_PEERS = 26 };

static int nodes[MAX_RANKS];
static struct detour found[MAX_RANKS][MAX_PEERS];

static void replay(const struct neighbours *neighbours, int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        nodes[rank] = rank / neighbours->node_ranks;
    for (int rank = 0; rank < ranks; rank++) {
        struct detours detours = detours_begin(nodes, ranks, rank);
        for (int i = 0; i < neighbours->count; i++)
            found[rank][i] = detours_next(&detours, neighbours, i);
    }
}

static int messages_leaving_first_node(const struct neighbours *neighbours)
{
    int count = 0;
    for (int rank = 0; rank < neighbours->node_ranks; rank++)
        for (int i = 0; i < neighbours->count; i++)
            count += nodes[found[rank][i].to] != 0;
    return count;
}

static struct neighbours draw_neighbours(int *peers)
{
    const struct neighbours drawn = {64 + (int)draw_below(64), 1 + (int)draw_below(8), peers,
                                     1 + (int)draw_below(MAX_PEERS)};
    for (int i = 0; i < drawn.count; i++)
        peers[i] = drawn.part + (draw_below(2) ? 1 : -1) * (1 + (int)draw_below(i % 2 ? 8 : 64));
    return drawn;
}

static void each_message_is_awaited_where_it_goes(void **unused)
{
    (void)unused;
    for (int round = 0; round < 1000; round++) {
        int peers[MAX_PEERS];
        const struct neighbours neighbours = draw_neighbours(peers);
        const int ranks = 2 + (int)draw_below(MAX_RANKS - 1);
        replay(&neighbours, ranks);
        for (int rank = 0; rank < ranks; rank++)
            for (int i = 0; i < neighbours.count; i++) {
                const int to = found[rank][i].to;
                assert_in_range(to, 0, ranks - 1);
                assert_int_equal(found[to][i].from, rank);
                const bool is_alone = rank == ranks - 1 && nodes[rank - 1] != nodes[rank];
                assert_true(to != rank || is_alone);
            }
    }
}

static void a_message_leaves_the_node_if_the_shares_does(void **unused)
{
    (void)unused;
    for (int round = 0; round < 1000; round++) {
        int peers[MAX_PEERS];
        const struct neighbours neighbours = draw_neighbours(peers);
        replay(&neighbours, neighbours.node_ranks * (2 + (int)draw_below(7)));
        const int like_share = neighbours.part % neighbours.node_ranks;
        for (int i = 0; i < neighbours.count; i++)
            assert_int_equal(nodes[found[like_share][i].to] == 0,
                             neighbour_is_on_node(&neighbours, i));
    }
}

static void slabs_leave_a_node_only_at_its_two_ends(void **unused)
{
    (void)unused;
    for (int part = 4; part < 8; part++) {
        const struct neighbours slab = {part, 4, (const int[]){part - 1, part + 1}, 2};
        replay(&slab, 16);
        assert_int_equal(messages_leaving_first_node(&slab), 2);
    }
}

static void a_line_of_boxes_that_fits_a_node_stays_on_it(void **unused)
{
    (void)unused;
    const struct neighbours box = {21, 4, (const int[]){5, 17, 20, 22, 25, 37}, 6};
    replay(&box, 16);
    assert_int_equal(messages_leaving_first_node(&box), 4 * 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_message_is_awaited_where_it_goes),
        cmocka_unit_test(a_message_leaves_the_node_if_the_shares_does),
        cmocka_unit_test(slabs_leave_a_node_only_at_its_two_ends),
        cmocka_unit_test(a_line_of_boxes_that_fits_a_node_stays_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
