#include "kernels/lib/trial.h"

#include <fenv.h>

#include "kernels/lib/process_gpu.h"

/* By word, since each workload lists only the types that it offers. */
enum dtype settings_dtype(const struct settings *settings)
{
    const char *const *words = WORDS_OF(EACH_DTYPE);
    if (!setting_find(settings, "dtype"))
        return DTYPE_F64;
    for (int dtype = 0; words[dtype]; dtype++)
        if (setting_is(settings, "dtype", words[dtype]))
            return (enum dtype)dtype;
    return DTYPE_I32; /* a word of the workload's own, which it reads itself */
}

int64_t settings_global_size(const struct settings *settings)
{
    const int64_t size = setting_count(settings, "size");
    if (settings_scaling(settings) == SCALING_STRONG)
        return size;
    /* No machine holds or counts more, and the product must not overflow. */
    const int64_t ranks = setting_count(settings, "ranks");
    return min_i64(size, INT64_MAX / 16 / ranks) * ranks;
}

int trial_rerun(struct trial *trial)
{
    if (trial_agree(trial))
        return -1;
    trial_run(trial);
    return trial_agree(trial);
}

void restore_floating_point(bool in_all_threads)
{
#pragma omp parallel if (in_all_threads)
    fesetenv(FE_DFL_ENV);
}

int trial_agree(struct trial *trial)
{
    if (trial->plugin_case)
        restore_floating_point(!trial->gpu);
    if (trial->gpu)
        gpu_check(trial->error);
    return team_agree(trial->team, trial->error);
}
