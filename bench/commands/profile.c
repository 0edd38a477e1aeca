/* `rankbench profile`: one run of each case, for a profiler to look at. */
#include "bench/commands/commands.h"
#include "bench/measure/runner.h"
#include "bench/record/tables.h"
#include "bench/run/label.h"
#include "bench/run/launch.h"

static const char HELP[] =
    "usage: rankbench profile [CONFIG] [OPTION]...\n"
    "\n"
    "Sets up and warms each case, then runs it once between cudaProfilerStart and\n"
    "cudaProfilerStop, in an NVTX range named after it. It times, checks and writes nothing.\n"
    "For example: ncu --profile-from-start off rankbench profile CONFIG --case "
    "ID\n" PLAN_CONFIG_HELP "\n" LAUNCH_OPTIONS_HELP PLAN_OPTIONS_HELP "\n"
    "Exit codes: 0 all is well; 1 a case failed, or none ran; 2 bad usage or input.\n";

static struct measurement profile_case(struct runner *runner,
                                       const struct availability *availability,
                                       const struct plan_case *planned)
{
    const struct team *team = &runner->job->team;
    struct error why_not = {0};
    struct measurement result;
    char label[LABEL_SIZE];
    label_case(planned, team->size, label);
    if (team->rank == 0)
        availability_of(availability, planned, &why_not);
    if (team_spread_error(team, &why_not))
        result = measurement_without_run(STATUS_SKIPPED, why_not.text);
    else
        runner_profile(runner, &planned->settings, label, &result);

    const struct outcome *outcome = &result.outcome;
    if (team->rank == 0 && outcome->status == STATUS_OK)
        printf("%s  %s\n", planned->id, label);
    else if (team->rank == 0)
        printf("%s  %s: %s: %s\n", planned->id, label, status_name(outcome->status),
               outcome->reason);
    fflush(stdout); /* a profiler prints between the cases */
    return result;
}

static enum exit_code profile_cases(const struct launch *launch, const struct plan *plan,
                                    const struct availability *availability, struct error *error)
{
    (void)launch, (void)error;
    struct runner runner;
    bool any_ran = false, any_failed = false, is_fatal = false;
    runner_open(&runner, availability->job, NULL);
    for (size_t i = 0; i < plan->count && !is_fatal; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        const struct measurement result = profile_case(&runner, availability, &planned);
        any_ran |= result.outcome.status == STATUS_OK;
        any_failed |= result.outcome.status == STATUS_FAILED;
        is_fatal = result.fatal;
    }
    runner_close(&runner);
    return any_ran && !any_failed ? EXIT_OK : EXIT_CASE_FAILED;
}

int command_profile(int argc, char **argv)
{
    struct launch launch = {.work = profile_cases};
    const struct own_option own[] = {{"require-gpu", .flag = &launch.require_gpu}, {0}};
    if (plan_options_parse(&launch.plan, argc, argv, own, &launch.usage) == 0 && launch.plan.help) {
        fputs(HELP, stdout);
        return EXIT_OK;
    }
    return launch_job(&launch);
}
