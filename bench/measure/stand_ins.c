#include "bench/measure/stand_ins.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "bench/place/threads.h"

/* The ranks that would fit on a rank's cores. */
static int seats_of(const struct rank_place *place)
{
    return place->cores / place->threads;
}

static bool fits(struct memory_budget budget, const struct settings *settings, int ranks,
                 int stand_ins)
{
    budget.host_bytes /= 1 + stand_ins;
    return !memory_budget_require(&budget, settings, ranks, &(struct error){0});
}

struct stand_in_counts stand_ins_count(const struct memory_budget *budget,
                                       const struct settings *settings, int ranks, int wanted)
{
    const struct job *job = budget->job;
    struct stand_in_counts counts = {0};
    if (settings_traits(settings) & TRAIT_GPU || settings->variant->code ||
        settings->workload->code)
        return counts;
    while (counts.total < wanted && fits(*budget, settings, ranks, counts.most + 1)) {
        const int before = counts.total;
        for (int rank = 0; rank < ranks && counts.total < wanted; rank++)
            if (seats_of(&job->places[rank]) > counts.most + 1) {
                counts.total++;
                counts.own += rank == job->team.rank;
            }
        if (counts.total == before)
            break;
        counts.most++;
    }
    return counts;
}

/* Spreads the workers evenly over the rank's cores. */
static void take_seat(const struct crew *crew, int worker)
{
    const struct rank_place *place = crew->workers[0].timer.place;
    threads_move(place->threads, worker * seats_of(place) / crew->count);
}

/* A worker waits awake, as a rank does in MPI, so that its core keeps its clock. */
static void await(const atomic_int *counter, int value)
{
    while (atomic_load(counter) != value)
        sched_yield();
}

/* In place of the timer's barrier. */
static void line_up(struct timer *timer)
{
    struct worker *worker = (struct worker *)timer;
    struct crew *crew = worker->crew;
    const int round = atomic_load(&crew->round);
    if (worker == crew->workers) {
        await(&crew->ready, round * (crew->count - 1));
        MPI_Barrier(worker->trial.team->comm);
        atomic_store(&crew->released, round);
    } else {
        atomic_fetch_add(&crew->ready, 1);
        await(&crew->released, round);
    }
    /* The host's clock does not tell how far a GPU is. */
    if (!worker->trial.gpu)
        tap_time_stretches(&worker->stretches);
}

static void run_once(struct worker *worker)
{
    worker->reading = timer_run(&worker->timer, &worker->trial);
    tap_time_stretches(NULL);
}

static void *stand_in(void *argument)
{
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    take_seat(crew, (int)(worker - crew->workers));
    worker->timer.preemption = preemption_open(worker->timer.place->threads);
    for (int last = 0, round; (round = atomic_load(&crew->round)) >= 0; last = round) {
        if (round == last) {
            sched_yield();
            continue;
        }
        run_once(worker);
        atomic_fetch_add(&crew->done, 1);
    }
    preemption_close(&worker->timer.preemption);
    return NULL;
}

/* A set-up is collective, so a rank with fewer stand-ins than others makes copies that never run.
 * The rank works from the stand-in's cores, since a page lies where it is first used. */
static int set_up_copies(struct crew *crew, int copies, int (*set_up_copy)(struct trial *))
{
    int status = 0;
    for (int i = 1; i <= copies && status == 0; i++) {
        take_seat(crew, i < crew->count ? i : 0);
        status = set_up_copy(&crew->workers[i].trial);
    }
    if (copies > 0) {
        take_seat(crew, 0);
        threads_unpin_main();
    }
    return status;
}

int crew_open(struct crew *crew, const struct trial *trial, const struct timer *timer,
              struct stand_in_counts counts, int (*set_up_copy)(struct trial *))
{
    const size_t bytes = (size_t)(1 + counts.most) * sizeof(struct worker);
    *crew = (struct crew){must(aligned_alloc(_Alignof(struct worker), bytes)), 1 + counts.own};
    for (int i = 0; i <= counts.most; i++) {
        crew->workers[i] = (struct worker){*timer, *trial, .crew = crew};
        crew->workers[i].timer.line_up = line_up;
    }
    struct worker *rank = crew->workers;
    const int status = set_up_copies(crew, counts.most, set_up_copy);
    timer_begin(&rank->timer, trial);
    while (status == 0 && crew->started < counts.own) {
        struct worker *next = &crew->workers[1 + crew->started];
        const int failure = pthread_create(&next->thread, NULL, stand_in, next);
        if (failure) {
            error_set(trial->error, "cannot start a thread: %s", strerror(failure));
            break;
        }
        crew->started++;
    }
    return trial_agree(&rank->trial);
}

void crew_run(struct crew *crew)
{
    const int round = atomic_fetch_add(&crew->round, 1) + 1;
    run_once(crew->workers);
    await(&crew->done, round * (crew->count - 1));
}

void crew_close(struct crew *crew)
{
    atomic_store(&crew->round, -1);
    for (int i = 1; i <= crew->started; i++)
        pthread_join(crew->workers[i].thread, NULL);
    timer_end(&crew->workers->timer, &crew->workers->trial);
    free(crew->workers);
}
