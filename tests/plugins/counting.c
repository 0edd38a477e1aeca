/* Workloads that count their runs. `paced` takes `size` microseconds a run, and its value is the
 * count. `resetting` is right only if each run follows a reset. */
#include <rankbench/plugin.h>
#include <time.h>

static double runs;

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static void set_up(struct rb_workload_args *args)
{
    (void)args;
    runs = 0;
}

static void reset(const struct rb_workload_args *args)
{
    (void)args;
    runs = 0;
}

/* Later ranks take longer, so each alone would choose another batch. */
static void run_paced(const struct rb_workload_args *args)
{
    const double end = now_us() + (double)args->size * (1 + args->rank);
    while (now_us() < end)
        continue;
    runs++;
}

static void run_resetting(const struct rb_workload_args *args)
{
    if (++runs > 1)
        rb_fail(args->context, "a run had no reset");
}

static void check(struct rb_workload_args *args)
{
    args->value = runs;
    rb_expect(args->context, "nothing", 0, 0, 0, 0);
}

RB_PLUGIN(plugin)
{
    const struct rb_variant cpu = {"cpu", NULL, RB_HOST};
    rb_add_workload(plugin,
                    &(struct rb_workload){"paced", NULL, "10", .setup = set_up, .check = check});
    rb_add_variant(plugin, "paced", &cpu, NULL, run_paced);
    rb_add_workload(plugin, &(struct rb_workload){"resetting", NULL, "1", .setup = set_up,
                                                  .reset = reset, .check = check});
    rb_add_variant(plugin, "resetting", &cpu, NULL, run_resetting);
}
