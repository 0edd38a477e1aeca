#include "bench/config/settings.h"

#include <assert.h>
#include <string.h>

#include "bench/config/words.h"
#include "kernels/distributed/connection.h"

#define YEAR_IN_SECONDS (365 * 24 * 3600.0)

const struct param common_params[] = {
    {"scaling", "strong: size is the whole problem; weak: it is the problem on one rank",
     PARAM_WORD, ROLE_PROBLEM, "strong", WORDS_OF(EACH_SCALING)},
    {"ranks", "how many of the job's ranks take part", PARAM_COUNT, ROLE_PROBLEM, "all",
     WORDS("all"), 1, 0x1p24},
    {"seed", "of the inputs", PARAM_COUNT, ROLE_PROBLEM, "1", NULL, 0, 0x1p53},
    {"comm", "the transport between GPUs", PARAM_WORD, ROLE_METHOD, "mpi", TRANSPORT_WORDS,
     .needs = TRAIT_GPU | TRAIT_COMMUNICATES},
    {"allreduce", "how the GPUs sum over ranks; ring and tree are for comm nccl", PARAM_WORD,
     ROLE_METHOD, "auto", ALGORITHM_WORDS, .needs = TRAIT_GPU | TRAIT_COMMUNICATES},
    {"cache", "cold evicts the cache before each sample", PARAM_WORD, ROLE_METHOD, "cold",
     WORDS_OF(EACH_CACHE)},
    {"timer",
     "GPU events where a case allows them, the wall clock, or the mean of a batch of calls",
     PARAM_WORD, ROLE_METHOD, "auto", WORDS_OF(EACH_TIMER)},
    {"min_samples", "take at least this many samples", PARAM_COUNT, ROLE_SAMPLING, "10", NULL, 1,
     1e6},
    {"max_seconds", "stop sampling after this long, once min_samples are taken", PARAM_REAL,
     ROLE_SAMPLING, "2", NULL, 0, YEAR_IN_SECONDS},
    {"target_ci", "stop sampling when the median's 95% interval is within this fraction of it",
     PARAM_REAL, ROLE_SAMPLING, "0.01", NULL, 0, 1},
    {"setups", "set the case up this many times, each time with an equal share of the samples",
     PARAM_COUNT, ROLE_SAMPLING, "1", NULL, 1, 100},
    {"case_timeout", "seconds after which the watchdog ends a case; 0 is never", PARAM_REAL,
     ROLE_SAMPLING, "600", NULL, 0, YEAR_IN_SECONDS},
    {"telemetry", "on reads each GPU's sensors and counters; energy also measures a run's joules",
     PARAM_WORD, ROLE_SAMPLING, "off", WORDS_OF(EACH_TELEMETRY), .needs = TRAIT_GPU},
    {NULL},
};

const struct param *param_find(const struct param *table, const char *name)
{
    while (table->name && !word_equal(table->name, name))
        table++;
    return table->name ? table : NULL;
}

const struct param *workload_param(const struct workload *workload, const char *name)
{
    const struct param *own = param_find(workload->params, name);
    return own ? own : param_find(common_params, name);
}

bool param_applies(const struct param *param, const struct workload *workload,
                   const struct variant *variant)
{
    return (param->needs & (workload->traits | variant->traits)) == param->needs ||
           word_find(variant->own_params, param->name) >= 0;
}

const struct setting *settings_size_in_bytes(const struct settings *settings)
{
    for (int i = 0; i < settings->count; i++)
        if (settings->values[i].param->size_in_bytes)
            return &settings->values[i];
    return NULL;
}

const char *settings_unsupported(const struct settings *settings)
{
    for (const struct support *support = settings->variant->supports; support && support->param;
         support++) {
        const struct setting *setting = setting_find(settings, support->param);
        if (word_find(support->words, setting->param->words[setting->word]) < 0)
            return support->reason;
    }
    return NULL;
}

const char *const *workload_names(struct scope *pool)
{
    const char **names = NULL;
    size_t count = 0;
    for (const struct workload *const *workload = workloads; *workload; workload++)
        POOL_APPEND(pool, names, count, (*workload)->name);
    POOL_APPEND(pool, names, count, NULL);
    return names;
}

const char *const *variant_names(struct scope *pool, const struct workload *workload)
{
    const char **names = NULL;
    size_t count = 0;
    for (const struct variant *variant = workload->variants; variant->name; variant++)
        POOL_APPEND(pool, names, count, variant->name);
    POOL_APPEND(pool, names, count, "all");
    POOL_APPEND(pool, names, count, NULL);
    return names;
}

static void add_defaults(struct settings *settings, const struct param *table)
{
    for (; table->name; table++) {
        assert(settings->count < MAX_SETTINGS);
        settings->values[settings->count++] = value_default(table);
    }
}

void settings_defaults(struct settings *settings, const struct workload *workload)
{
    *settings = (struct settings){workload};
    add_defaults(settings, workload->params);
    add_defaults(settings, common_params);
}

void settings_set_count(struct settings *settings, const char *name, int64_t count)
{
    struct setting *setting = setting_edit(settings, name);
    setting->word = -1;
    setting->count = count;
}

void settings_init(struct settings *settings, const struct workload *workload,
                   const struct variant *variant, int ranks)
{
    settings_defaults(settings, workload);
    settings->variant = variant;
    settings_set_count(settings, "ranks", ranks);
    setting_edit(settings, "timer")->word = TIMER_WALL;
    for (int i = 0; i < settings->count; i++)
        settings->values[i].unused = !param_applies(settings->values[i].param, workload, variant);
}

static bool same_problem_but_for(const struct settings *a, const struct settings *b,
                                 const struct setting *exception, bool with_split)
{
    if (a->workload != b->workload)
        return false;
    for (int i = 0; i < a->count; i++)
        if ((a->values[i].param->role == ROLE_PROBLEM ||
             (with_split && a->values[i].param->splits_problem)) &&
            &a->values[i] != exception && !value_equal(&a->values[i], &b->values[i]))
            return false;
    return true;
}

bool settings_same_problem(const struct settings *a, const struct settings *b)
{
    return same_problem_but_for(a, b, NULL, true);
}

bool settings_same_answer(const struct settings *a, const struct settings *b)
{
    return same_problem_but_for(
        a, b, settings_scaling(a) == SCALING_STRONG ? setting_find(a, "ranks") : NULL, false);
}

const char *setting_format(const struct setting *setting, char text[SETTING_TEXT_SIZE])
{
    const char *name = setting->param->name;
    text[0] = '\0';
    if (!setting->unused || strcmp(name, "comm") == 0 || strcmp(name, "scaling") == 0)
        value_format(setting, text);
    return text;
}
