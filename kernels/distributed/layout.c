#include "kernels/distributed/layout.h"

int index_set_create(struct index_set *set, struct scope *scope, struct span range)
{
    const int64_t words = divide_up(range.count, 64);
    *set = (struct index_set){range, scope_alloc_zeroed(scope, HOST, words, sizeof *set->bits),
                              scope_alloc(scope, HOST, words, sizeof *set->before)};
    return error_status(scope->error);
}

int64_t *index_set_finish(const struct index_set *set, struct scope *scope, int64_t *count)
{
    const int64_t words = divide_up(set->range.count, 64);
    *count = 0;
    for (int64_t word = 0; word < words; word++) {
        set->before[word] = *count;
        *count += __builtin_popcountll(set->bits[word]);
    }
    int64_t *members = scope_alloc(scope, HOST, *count, sizeof *members), *next = members;
    for (int64_t word = 0; members && word < words; word++)
        for (uint64_t bits = set->bits[word]; bits; bits &= bits - 1)
            *next++ = set->range.first + word * 64 + __builtin_ctzll(bits);
    return members;
}

struct layout layout_consecutive(const int64_t *starts, int parts, int part)
{
    const struct span own = {starts[part], starts[part + 1] - starts[part]};
    return (struct layout){starts[parts], own.count, own, starts, part};
}

/* Indices that the ranks have sent to the directory. The counts and offsets are by rank. */
struct delivery {
    int *sent, *sent_at, *received, *received_at;
    int64_t *indices, count;
};

/* Sends each of the ascending `indices` to the rank that has its entry of the directory. */
static int deliver(struct delivery *delivery, struct scope *scope, const struct team *team,
                   int64_t total, const int64_t *indices, int64_t count)
{
    const int64_t ranks = team->size;
    int *all = scope_alloc(scope, HOST, 4 * ranks, sizeof *all);
    if (team_agree(team, scope->error))
        return -1;
    *delivery = (struct delivery){all, all + ranks, all + 2 * ranks, all + 3 * ranks};
    for (int rank = 0; rank < ranks; rank++) {
        const struct span entries = span_part(total, ranks, rank);
        delivery->sent_at[rank] = (int)sorted_count_below(indices, count, entries.first);
        delivery->sent[rank] =
            (int)sorted_count_below(indices, count, span_end(entries)) - delivery->sent_at[rank];
    }
    MPI_Alltoall(delivery->sent, 1, MPI_INT, delivery->received, 1, MPI_INT, team->comm);
    for (int rank = 0; rank < ranks; delivery->count += delivery->received[rank++])
        delivery->received_at[rank] = (int)delivery->count;
    if (delivery->count > INT32_MAX)
        error_from_status(scope->error, RB_ERROR_SIZE);
    else
        delivery->indices = scope_alloc(scope, HOST, delivery->count, sizeof(int64_t));
    if (team_agree(team, scope->error) || !delivery->indices)
        return -1;
    MPI_Alltoallv(indices, delivery->sent, delivery->sent_at, MPI_INT64_T, delivery->indices,
                  delivery->received, delivery->received_at, MPI_INT64_T, team->comm);
    return 0;
}

/* Returns this rank's indices in ascending order, or NULL. */
static const int64_t *index_own_list(struct layout *layout, struct scope *scope,
                                     struct scope *scratch)
{
    int64_t least = layout->total, end = 0, distinct = 0;
    for (int64_t i = 0; i < layout->count; i++) {
        if (!span_holds((struct span){0, layout->total}, layout->global[i])) {
            error_from_status(scope->error, RB_ERROR_ROW_INDEX);
            return NULL;
        }
        least = min_i64(least, layout->global[i]);
        end = max_i64(end, layout->global[i] + 1);
    }
    layout->range = (struct span){least, max_i64(0, end - least)};
    layout->local = scope_alloc(scope, HOST, layout->count, sizeof *layout->local);
    if (index_set_create(&layout->own, scope, layout->range))
        return NULL;
    for (int64_t i = 0; i < layout->count; i++)
        index_set_add(&layout->own, layout->global[i]);
    const int64_t *ascending = index_set_finish(&layout->own, scratch, &distinct);
    for (int64_t i = 0; i < layout->count; i++)
        layout->local[index_set_position(&layout->own, layout->global[i])] = (int32_t)i;
    if (distinct < layout->count)
        error_from_status(scope->error, RB_ERROR_ROW_INDEX);
    return ascending;
}

/* The lists have `total` indices within range, so if none is there twice, none is missing. */
static void fill_directory(const struct layout *layout, const struct team *team,
                           const struct delivery *claims, struct error *error)
{
    const struct span entries = team_span(team, layout->total);
    memory_set(HOST, layout->directory, 0xff, (size_t)entries.count * sizeof(int));
    for (int rank = 0; rank < team->size; rank++)
        for (int i = 0; i < claims->received[rank]; i++) {
            int *owner =
                &layout->directory[claims->indices[claims->received_at[rank] + i] - entries.first];
            if (*owner >= 0)
                error_from_status(error, RB_ERROR_ROW_INDEX);
            *owner = rank;
        }
}

int layout_from_list(struct layout *layout, struct scope *scope, const struct team *team,
                     const int64_t *global, int64_t count)
{
    struct scope scratch = {.error = scope->error};
    struct delivery claims;
    *layout = (struct layout){team_count(team, count), count, .part = team->rank, .global = global};
    layout->directory = scope_alloc(scope, HOST, team_span(team, layout->total).count, sizeof(int));
    const int64_t *ascending = index_own_list(layout, scope, &scratch);
    if (deliver(&claims, &scratch, team, layout->total, ascending, count) == 0)
        fill_directory(layout, team, &claims, scope->error);
    scope_close(&scratch);
    return team_agree(team, scope->error);
}

int layout_index_list(struct layout *layout, struct scope *scope)
{
    struct scope scratch = {.error = scope->error};
    index_own_list(layout, scope, &scratch);
    scope_close(&scratch);
    return error_status(scope->error);
}

int layout_move(const struct layout *layout, const struct team *team, enum layout_move move,
                double *own, double *even, struct error *error)
{
    struct scope scope = {.error = error};
    struct delivery sent;
    const struct span part = team_span(team, layout->total);
    double *moved = scope_alloc(&scope, HOST, part.count, sizeof *moved);
    if (deliver(&sent, &scope, team, layout->total, layout->global, layout->count) == 0) {
        if (move == TO_EVEN_PARTS)
            MPI_Alltoallv(own, sent.sent, sent.sent_at, MPI_DOUBLE, moved, sent.received,
                          sent.received_at, MPI_DOUBLE, team->comm);
        for (int64_t i = 0; i < sent.count; i++)
            if (move == TO_EVEN_PARTS)
                even[sent.indices[i] - part.first] = moved[i];
            else
                moved[i] = even[sent.indices[i] - part.first];
        if (move == FROM_EVEN_PARTS)
            MPI_Alltoallv(moved, sent.received, sent.received_at, MPI_DOUBLE, own, sent.sent,
                          sent.sent_at, MPI_DOUBLE, team->comm);
    }
    scope_close(&scope);
    return error_status(error);
}

int *layout_owners(const struct layout *layout, struct scope *scope, const struct team *team,
                   const int64_t *indices, int64_t count)
{
    int *owners = scope_alloc(scope, HOST, count, sizeof *owners);
    if (!layout->directory) {
        for (int64_t i = 0; owners && i < count; i++)
            owners[i] =
                layout->owner_of
                    ? layout->owner_of(layout->owners, indices[i])
                    : (int)sorted_count_below(layout->starts, team->parts, indices[i] + 1) - 1;
        return team_agree(team, scope->error) ? NULL : owners;
    }
    struct delivery questions;
    if (deliver(&questions, scope, team, layout->total, indices, count))
        return NULL;
    int *answers = scope_alloc(scope, HOST, questions.count, sizeof *answers);
    if (team_agree(team, scope->error))
        return NULL;
    const int64_t first = team_span(team, layout->total).first;
    for (int64_t i = 0; i < questions.count; i++)
        answers[i] = layout->directory[questions.indices[i] - first];
    MPI_Alltoallv(answers, questions.received, questions.received_at, MPI_INT, owners,
                  questions.sent, questions.sent_at, MPI_INT, team->comm);
    return owners;
}
