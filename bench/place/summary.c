/* What a job's places come to: its extent, its warnings and placement.csv. */
#include <string.h>

#include "bench/place/job.h"
#include "bench/text/csv.h"
#include "bench/text/warning.h"

static bool same_gpu(const struct rank_place *a, const struct rank_place *b)
{
    return a->gpu.uuid[0] && strcmp(a->gpu.uuid, b->gpu.uuid) == 0;
}

/* Ranks that share have one core each. */
static bool same_core(const struct rank_place *a, const struct rank_place *b)
{
    return a->shares_cores && strcmp(a->cpus, b->cpus) == 0;
}

static bool repeats_earlier_rank(const struct job *job, int rank,
                                 bool (*same)(const struct rank_place *, const struct rank_place *))
{
    const struct rank_place *place = &job->places[rank];
    for (int other = rank - 1; other >= 0 && job->places[other].node == place->node; other--)
        if (same(place, &job->places[other]))
            return true;
    return false;
}

bool job_joins_gpu(const struct job *job, int rank)
{
    return repeats_earlier_rank(job, rank, same_gpu);
}

static bool joins_core(const struct job *job, int rank)
{
    return repeats_earlier_rank(job, rank, same_core);
}

static bool has_too_many_threads(const struct job *job, int rank)
{
    return job->places[rank].threads > job->places[rank].processors;
}

static bool is_far_from_gpu(const struct job *job, int rank)
{
    return job->places[rank].far_from_gpu;
}

static bool has_changed_gpu(const struct job *job, int rank)
{
    return job->places[rank].changed_gpu;
}

static bool has_unbound_cores(const struct job *job, int rank)
{
    return job->places[rank].cores_unbound;
}

static bool has_unbound_memory(const struct job *job, int rank)
{
    return job->places[rank].memory_unbound;
}

struct job_extent job_extent(const struct job *job, int ranks)
{
    struct job_extent extent = {0};
    for (int rank = 0; rank < ranks && rank < job->team.size; rank++) {
        const bool joins = job_joins_gpu(job, rank);
        extent.nodes = job->places[rank].node + 1;
        extent.gpus += job->has_gpu && !joins;
        extent.shared_gpu |= joins;
        extent.shared_cores |= joins_core(job, rank) || has_too_many_threads(job, rank);
    }
    return extent;
}

void job_warn(const struct job *job)
{
    static const struct {
        bool (*applies)(const struct job *job, int rank);
        const char *what, *so;
    } WARNINGS[] = {
        {job_joins_gpu, "ranks share a GPU", "their times are no measure of scaling"},
        {joins_core, "ranks share a core", "ask for at least one core for each rank"},
        {has_too_many_threads, "threads outnumber processors", "lower or unset OMP_NUM_THREADS"},
        {is_far_from_gpu, "no free allowed core is near the GPU",
         "ask for cores on every socket, or for the whole node"},
        {has_changed_gpu, "the GPU changed after MPI_Init, so MPI may use a far network card",
         "show each rank only its own GPU"},
        {has_unbound_cores, "the system refused to bind to cores", "times may vary more"},
        {has_unbound_memory, "the system refused to bind memory",
         "pages lie where they are first used"},
    };
    for (size_t i = 0; i < COUNT_OF(WARNINGS); i++) {
        int first = 0, count = 0;
        for (int rank = 0; rank < job->team.size; rank++)
            if (WARNINGS[i].applies(job, rank) && count++ == 0)
                first = rank;
        if (count == 0)
            continue;
        char others[32] = "";
        if (count > 1)
            snprintf(others, sizeof others, ", and %d more", count - 1);
        print_warning("%s (rank %d on %s%s); %s", WARNINGS[i].what, first, job->places[first].host,
                      others, WARNINGS[i].so);
    }
}

static void write_placement_row(const struct job *job, int rank, int attempt, bool header,
                                FILE *file)
{
    const struct rank_place *place = &job->places[rank];
    char rank_text[16], attempt_text[16];
    snprintf(rank_text, sizeof rank_text, "%d", rank);
    snprintf(attempt_text, sizeof attempt_text, "%d", attempt);
    const struct {
        const char *name, *text;
    } columns[] = {
        {"rank", rank_text},           {"host", place->host},     {"gpu_bus_id", place->gpu.bus_id},
        {"numa", place->numa},         {"cpus", place->cpus},     {"gpu_uuid", place->gpu.uuid},
        {"gpu_name", place->gpu.name}, {"attempt", attempt_text},
    };
    struct csv_row row = {.file = file};
    for (size_t i = 0; i < COUNT_OF(columns) - (attempt < 0); i++)
        csv_text(&row, header ? columns[i].name : columns[i].text);
    csv_end(&row);
}

void job_write_placement(const struct job *job, FILE *file, bool header, int attempt)
{
    if (header)
        write_placement_row(job, 0, attempt, true, file);
    for (int rank = 0; rank < job->team.size; rank++)
        write_placement_row(job, rank, attempt, false, file);
}
