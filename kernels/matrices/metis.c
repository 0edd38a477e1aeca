/* A matrix as a graph for METIS. Rows with one pattern, such as a node's unknowns, are one vertex.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "kernels/core/random.h"
#include "kernels/matrices/partition.h"

#ifdef WITH_METIS
#include <metis.h>

enum { MAX_ROWS_IN_VERTEX = 16 }; /* or a dense matrix would be one vertex */

struct graph {
    idx_t vertices;
    int32_t *vertex_of; /* each row */
    int32_t *first_row; /* of each vertex */
    idx_t *weight, *edge_start, *edge_end;
};

static struct span entries_of(const struct stored_rows *matrix, int64_t row)
{
    return (struct span){matrix->row_start[row],
                         matrix->row_start[row + 1] - matrix->row_start[row]};
}

static bool have_one_pattern(const struct stored_rows *matrix, int64_t a, int64_t b)
{
    const struct span of_a = entries_of(matrix, a), of_b = entries_of(matrix, b);
    return of_a.count == of_b.count &&
           memcmp(matrix->column + of_a.first, matrix->column + of_b.first,
                  (size_t)of_a.count * sizeof(int32_t)) == 0;
}

/* A hash table holds the last vertex of each pattern, counted from 1. */
static int find_vertices(struct graph *graph, const struct stored_rows *matrix, struct scope *scope)
{
    const int64_t rows = matrix->shape.rows, places = 2 * rows;
    int32_t *table = scope_alloc_zeroed(scope, HOST, places, sizeof *table);
    uint8_t *sizes = scope_alloc_zeroed(scope, HOST, rows, sizeof *sizes);
    graph->first_row = scope_alloc(scope, HOST, rows, sizeof *graph->first_row);
    graph->weight = scope_alloc_zeroed(scope, HOST, rows, sizeof *graph->weight);
    if (error_status(scope->error))
        return -1;
    for (int64_t row = 0; row < rows; row++) {
        const struct span entries = entries_of(matrix, row);
        uint64_t hash = 0;
        for (int64_t i = entries.first; i < span_end(entries); i++)
            hash += random_mix((uint64_t)matrix->column[i] + 1);
        int64_t place = (int64_t)(hash % (uint64_t)places);
        while (table[place] && !have_one_pattern(matrix, row, graph->first_row[table[place] - 1]))
            place = (place + 1) % places;
        if (!table[place] || sizes[table[place] - 1] == MAX_ROWS_IN_VERTEX) {
            graph->first_row[graph->vertices++] = (int32_t)row;
            table[place] = (int32_t)graph->vertices;
        }
        const int32_t vertex = graph->vertex_of[row] = table[place] - 1;
        sizes[vertex]++;
        graph->weight[vertex] += (idx_t)max_i64(entries.count, 1);
    }
    return 0;
}

/* Counts each entry at both of its ends, since METIS needs a symmetric graph; or lists it there. */
static void add_edges(const struct graph *graph, const struct stored_rows *matrix, idx_t *next)
{
    for (idx_t vertex = 0; vertex < graph->vertices; vertex++) {
        const struct span entries = entries_of(matrix, graph->first_row[vertex]);
        for (int64_t i = entries.first, last = -1; i < span_end(entries); i++) {
            const idx_t other = graph->vertex_of[matrix->column[i]];
            if (other == vertex || other == last)
                continue;
            const idx_t at_vertex = next[vertex]++, at_other = next[last = other]++;
            if (graph->edge_end) {
                graph->edge_end[at_vertex] = other;
                graph->edge_end[at_other] = vertex;
            }
        }
    }
}

static int find_edges(struct graph *graph, const struct stored_rows *matrix, struct scope *scope)
{
    idx_t *start = graph->edge_start =
        scope_alloc_zeroed(scope, HOST, graph->vertices + 2, sizeof *start);
    idx_t *last_user = scope_alloc_zeroed(scope, HOST, graph->vertices, sizeof *last_user);
    if (error_status(scope->error))
        return -1;
    add_edges(graph, matrix, start + 2);
    for (idx_t vertex = 0; vertex < graph->vertices; vertex++)
        start[vertex + 2] += start[vertex + 1];
    if (!(graph->edge_end = scope_alloc(scope, HOST, start[graph->vertices + 1], sizeof(idx_t))))
        return -1;
    add_edges(graph, matrix, start + 1);

    /* Most edges are there twice now. */
    idx_t kept = 0;
    for (idx_t vertex = 0, i = 0; vertex < graph->vertices; start[++vertex] = kept)
        for (; i < start[vertex + 1]; i++)
            if (last_user[graph->edge_end[i]] != vertex + 1) {
                last_user[graph->edge_end[i]] = vertex + 1;
                graph->edge_end[kept++] = graph->edge_end[i];
            }
    return 0;
}

/* Breadth first, so that neighbours lie close in memory. On a large mesh in random order, METIS
 * would spend most of its time on cache misses. */
static int renumber(struct graph *graph, int64_t rows, struct scope *scope)
{
    const struct graph old = *graph;
    idx_t *queue = scope_alloc(scope, HOST, old.vertices, sizeof *queue);
    idx_t *place = scope_alloc_zeroed(scope, HOST, old.vertices, sizeof *place); /* from 1 */
    graph->first_row = NULL;
    graph->weight = scope_alloc(scope, HOST, old.vertices, sizeof(idx_t));
    graph->edge_start = scope_alloc_zeroed(scope, HOST, old.vertices + 1, sizeof(idx_t));
    graph->edge_end = scope_alloc(scope, HOST, old.edge_start[old.vertices], sizeof(idx_t));
    if (error_status(scope->error))
        return -1;
    for (idx_t head = 0, tail = 0, root = 0, edges = 0; head < old.vertices; head++) {
        for (; head == tail; root++)
            if (!place[root]) {
                queue[tail++] = root;
                place[root] = tail;
            }
        for (idx_t i = old.edge_start[queue[head]]; i < old.edge_start[queue[head] + 1]; i++) {
            const idx_t other = old.edge_end[i];
            if (!place[other]) {
                queue[tail++] = other;
                place[other] = tail;
            }
            graph->edge_end[edges++] = place[other] - 1;
        }
        graph->weight[head] = old.weight[queue[head]];
        graph->edge_start[head + 1] = edges;
    }
    for (int64_t row = 0; row < rows; row++)
        graph->vertex_of[row] = (int32_t)place[graph->vertex_of[row]] - 1;
    return 0;
}

/* METIS prints a complaint if a part stays empty, and that would go into the user's table. */
static int cut_silently(struct graph *graph, idx_t parts, uint64_t seed, idx_t *part_of)
{
    idx_t options[METIS_NOPTIONS], constraints = 1, cut = 0;
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = (idx_t)(seed % INT32_MAX);
    fflush(stdout);
    const int output = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    const int status =
        METIS_PartGraphKway(&graph->vertices, &constraints, graph->edge_start, graph->edge_end,
                            graph->weight, NULL, NULL, &parts, NULL, NULL, options, &cut, part_of);
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    close(nowhere);
    return status;
}

int metis_partition(const struct stored_rows *matrix, int parts, uint64_t seed, int32_t *owners,
                    struct error *error)
{
    struct scope scope = {.error = error};
    struct graph graph = {.vertex_of = owners};
    idx_t *part_of = scope_alloc(&scope, HOST, matrix->shape.rows, sizeof *part_of);
    /* With no more vertices than parts, each vertex is a part. */
    if (find_vertices(&graph, matrix, &scope) == 0 && graph.vertices > parts &&
        find_edges(&graph, matrix, &scope) == 0 &&
        renumber(&graph, matrix->shape.rows, &scope) == 0) {
        const int status = cut_silently(&graph, parts, seed, part_of);
        if (status != METIS_OK)
            error_set(error, "METIS %s; use partition: rows",
                      status == METIS_ERROR_MEMORY ? "is out of memory" : "has failed");
        for (int64_t row = 0; status == METIS_OK && row < matrix->shape.rows; row++)
            owners[row] = (int32_t)part_of[owners[row]];
    }
    scope_close(&scope);
    return error_status(error);
}
#else
int metis_partition(const struct stored_rows *matrix, int parts, uint64_t seed, int32_t *owners,
                    struct error *error)
{
    (void)matrix, (void)parts, (void)seed, (void)owners;
    return error_skip(error, "this build has no METIS");
}
#endif

bool metis_is_built(void)
{
#ifdef WITH_METIS
    return true;
#else
    return false;
#endif
}
