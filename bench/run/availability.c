#include "bench/run/availability.h"

#include <stdlib.h>
#include <unistd.h>

#include "bench/exit.h"
#include "bench/run/watchdog.h"
#include "kernels/distributed/connection.h"

/* Whether a transport works on a number of ranks. */
struct transport_test {
    enum rb_transport transport;
    int ranks;
    struct error error;
};

static const struct transport_test *find_test(const struct availability *availability,
                                              const struct settings *settings)
{
    for (size_t i = 0; i < availability->count; i++) {
        const struct transport_test *test = &availability->tests[i];
        if ((int)test->transport == setting_word(settings, "comm") &&
            test->ranks == setting_count(settings, "ranks"))
            return test;
    }
    return NULL;
}

struct hang_context {
    const struct job *job;
    const struct settings *settings;
};

static void report_hang(void *context)
{
    const struct hang_context *hang = context;
    if (hang->job->team.rank > 0)
        sleep(1); /* so that the job does not end before rank 0 has spoken */
    else
        fprintf(stderr,
                "rankbench: trying comm %s on %d ranks did not end within case_timeout, %g s: "
                "check that library's set-up, or leave it out of the config\n",
                transport_name(hang->settings), (int)setting_count(hang->settings, "ranks"),
                setting_real(hang->settings, "case_timeout"));
}

static void test_transport(struct availability *availability, const struct settings *settings)
{

    struct transport_test test = {(enum rb_transport)setting_word(settings, "comm"),
                                  (int)setting_count(settings, "ranks")};
    struct hang_context hang = {availability->job, settings};
    watchdog_arm(setting_real(settings, "case_timeout"), report_hang, &hang);
    transport_check(availability->job->network, test.transport, test.ranks, &test.error);
    watchdog_disarm();
    availability->tests =
        must(realloc(availability->tests, (availability->count + 1) * sizeof test));
    availability->tests[availability->count++] = test;
}

static int check_machine(const struct availability *availability, const struct plan_case *planned,
                         struct error *why_not)
{
    const struct job *job = availability->job;
    const struct settings *settings = &planned->settings;
    if (!job->has_gpu && (settings_traits(settings) & TRAIT_GPU))
        return error_skip(why_not, "variant %s needs a GPU: %s", settings->variant->name,
                          job->why_no_gpu.text);
    if (!uses_transport(job, settings))
        return 0;
    *why_not = find_test(availability, settings)->error;
    return error_status(why_not)
               ? error_prefix(why_not, "comm %s is unavailable: ", transport_name(settings))
               : 0;
}

int availability_of(const struct availability *availability, const struct plan_case *planned,
                    struct error *why_not)
{
    if (check_machine(availability, planned, why_not))
        return -1;
    const char *reason = planned->input_problem ? planned->input_problem
                                                : variant_why_absent(planned->settings.variant);
    return reason ? error_skip(why_not, "%s", reason) : 0;
}

int availability_check(struct availability *availability, const struct job *job,
                       const struct plan *plan, bool may_skip, struct error *error)
{
    *availability = (struct availability){job};
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        struct error why_not = {0};
        plan_get(plan, i, &planned);
        if (uses_transport(job, &planned.settings) && !find_test(availability, &planned.settings))
            test_transport(availability, &planned.settings);
        if (check_machine(availability, &planned, &why_not) == 0)
            continue;
        if (why_not.kind == ERROR_FATAL)
            return error_set(error, "%s: %s", planned.origin, why_not.text);
        if (!may_skip)
            return error_set(error, "%s: %s" SKIP_UNAVAILABLE_ADVICE, planned.origin, why_not.text);
    }
    return 0;
}

void availability_free(struct availability *availability)
{
    free(availability->tests);
}
