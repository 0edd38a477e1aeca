#include "bench/run/proxy_thread.h"

#include "kernels/distributed/connection.h"

static bool has_proxy_thread(const struct settings *settings)
{
    const int transport = setting_word(settings, "comm");
    return setting_count(settings, "ranks") > 1 &&
           (transport == RB_TRANSPORT_NCCL || transport == RB_TRANSPORT_NVSHMEM);
}

void proxy_thread_warn(const struct availability *availability, const struct plan *plan, FILE *file)
{
    const struct job *job = availability->job;
    int rank = 0;
    while (rank < job->team.size && job->places[rank].cores > 1)
        rank++;
    for (size_t i = 0; i < plan->count && rank < job->team.size; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        const struct settings *settings = &planned.settings;
        if (!uses_transport(job, settings) || !has_proxy_thread(settings) ||
            setting_count(settings, "ranks") <= rank ||
            availability_of(availability, &planned, &(struct error){0}) != 0)
            continue;
        fprintf(file,
                "rankbench: warning: comm %s runs on one core, which its proxy thread must share "
                "(rank %d on %s); ask for at least two cores for each rank\n",
                transport_name(settings), rank, job->places[rank].host);
        return;
    }
}
