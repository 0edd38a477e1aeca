#include "bench/record/terms.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/record/cells.h"
#include "bench/record/repair.h"

#define SHARE_TERM "compute"
#define PREEMPTED_REASON                                                                           \
    "threads were preempted; repeat the command with --resume to measure it again"

enum {
    COLUMN_CASE,
    COLUMN_RANKS,
    COLUMN_TERM,
    COLUMN_REASON = 20,
    COLUMN_PREEMPTED,
    KEY_SIZE = 64
};

static double part_of_time_us(const struct term *term, double fraction)
{
    return round(1e3 * fraction * term->summary.median_us) / 1e3;
}

static void write_row(const struct term *term, FILE *file, bool is_header)
{
    struct cells cells = {{file}, is_header, INT_MAX};
    const struct comm_call *call = term->call;
    const bool is_halo = call && call->kind == CALL_HALO;
    const bool has_share = term->node_ranks > 0;
    text(&cells, "case", term->base_id);
    count(&cells, "ranks", term->ranks);
    text(&cells, "term", is_halo ? "halo" : call ? "allreduce" : SHARE_TERM);
    count(&cells, "call", call ? term->call_index : -1);
    count(&cells, "calls", call ? call->count : -1);
    count(&cells, "bytes", call ? call->bytes : -1);
    count(&cells, "peers", is_halo ? call->peers : -1);
    count(&cells, "node_peers", is_halo ? term->node_peers : -1);
    real(&cells, "overlap_us", call ? round(1e3 * call_overlap_us(call)) / 1e3 : NAN);
    count(&cells, "measured_ranks", term->measured_ranks);
    count(&cells, "measured_nodes", term->measured_nodes);
    real(&cells, "time_us", term->summary.median_us);
    real(&cells, "ci95_low_us", term->summary.ci95_low_us);
    real(&cells, "ci95_high_us", term->summary.ci95_high_us);
    real(&cells, "hidden_share", term->hidden_share);
    count(&cells, "node_ranks", has_share ? term->node_ranks : -1);
    count(&cells, "measured_node_ranks",
          term->measured_node_ranks > 0 ? term->measured_node_ranks : -1);
    count(&cells, "wait_ranks", has_share ? term->waiting.ranks : -1);
    real(&cells, "wait_us", has_share ? part_of_time_us(term, term->waiting.fraction) : NAN);
    real(&cells, "wait_step_us",
         has_share ? part_of_time_us(term, term->waiting.per_doubling) : NAN);
    text(&cells, "reason", term->reason);
    flag(&cells, "preempted", term->preempted); /* never empty, so a torn row shows */
    csv_end(&cells.row);
}

static const void **reason_of(const struct terms *terms, const char *base_id, long ranks)
{
    char key[KEY_SIZE];
    snprintf(key, sizeof key, "%s %ld", base_id, ranks);
    return map_slot(terms->reasons, key);
}

static int enter_row(void *context, const struct csv_reader *row, struct error *error)
{
    (void)error;
    struct terms *terms = context;
    terms->has_header = true;
    if (strcmp(csv_cell(row, COLUMN_TERM), SHARE_TERM) == 0 &&
        strcmp(csv_cell(row, COLUMN_PREEMPTED), "true") != 0)
        *reason_of(terms, csv_cell(row, COLUMN_CASE),
                   strtol(csv_cell(row, COLUMN_RANKS), NULL, 10)) =
            pool_printf(terms->pool, "%s", csv_cell(row, COLUMN_REASON));
    return 1;
}

int terms_open(struct terms *terms, const struct folder *folder, struct scope *pool,
               struct error *error)
{
    *terms = (struct terms){folder, pool, map_new(pool)};
    struct addition scratch;
    write_row(&(struct term){0}, addition_begin(&scratch), true);
    struct csv_reader header = first_row_of(&scratch);
    repair_csv(folder, &(struct repair){TERMS_FILE, &header, enter_row, terms}, error);
    csv_free(&header);
    return error_status(error);
}

int terms_append(struct terms *terms, const struct term *term, struct error *error)
{
    struct addition addition;
    FILE *file = addition_begin(&addition);
    if (!terms->has_header)
        write_row(term, file, true);
    write_row(term, file, false);
    if (folder_append(terms->folder, TERMS_FILE, &addition, error))
        return -1;
    terms->has_header = true;
    if (!term->call)
        *reason_of(terms, term->base_id, term->ranks) =
            pool_printf(terms->pool, "%s", term->preempted ? PREEMPTED_REASON : term->reason);
    return 0;
}

const char *terms_reason(const struct terms *terms, const char *base_id, int ranks)
{
    return *reason_of(terms, base_id, ranks);
}
