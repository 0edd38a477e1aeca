#include "bench/plugin/params.h"

#include <ctype.h>
#include <string.h>

#include "bench/config/settings.h"
#include "bench/config/words.h"
#include "bench/text/utf8.h"
#include "kernels/lib/plugin/plugin.h"

enum { MAX_NAME_LENGTH = 40 };

static bool is_plain(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (length && strspn(text + length, "-_.")))
        length++;
    return length > 0 && length <= MAX_NAME_LENGTH && !text[length];
}

const char *plugin_name(struct scope *pool, const char *text, const char *what, struct error *error)
{
    if (text && is_plain(text))
        return pool_printf(pool, "%s", text);
    error_set(error,
              "'%.80s' cannot be %s: it takes 1 to %d letters, digits, '-', '_' and '.', and "
              "starts with a letter or digit",
              text ? text : "", what, MAX_NAME_LENGTH);
    return NULL;
}

const char *plugin_text(struct scope *pool, const char *text)
{
    return utf8_repair(plugin_one_line(pool_printf(pool, "%s", text)));
}

const char *const *plugin_words(struct scope *pool, const char *text, const char *const *known,
                                const char *what, struct error *error)
{
    const char **words = NULL;
    size_t count = 0;
    char *rest = pool_printf(pool, "%s", text ? text : "");
    for (const char *word; (word = strtok_r(rest, ", ", &rest));) {
        const int index = word_find(known, word);
        if (known && index < 0)
            word_refuse(known, word, pool_printf(pool, "one of %s", what), error);
        POOL_APPEND(pool, words, count,
                    known && index >= 0 ? known[index] : plugin_name(pool, word, "a word", error));
    }
    if (count == 0)
        error_set(error, "it must list %s", what);
    POOL_APPEND(pool, words, count, NULL);
    return error_status(error) ? NULL : words;
}

/* A parameter is a key and a column, beside these of configs, results, plan and compare. */
static const char *const *const RESERVED = WORDS(
    "name", "workload", "variant", "size", "dtype", "case", "benchmark", "global_size", "rows",
    "nnz", "nodes", "gpus", "shared_gpu", "shared_cores", "device", "status", "reason", "value",
    "error", "error_bound", "standard_error", "iterations", "residual", "detail", "samples",
    "throttled_samples", "median_us", "min_us", "mean_us", "ci95_low_us", "ci95_high_us",
    "us_per_iteration", "setup_us", "comm_us", "bytes", "gb_per_s", "gflop_per_s", "peak_gb_per_s",
    "pct_of_peak", "baseline", "attempt", "preempted", "needs_gpu", "variant_named", "built",
    "gpu_bytes", "host_bytes", "comm_problem", "input_problem", "verdict", "old_status",
    "new_status", "old_us", "new_us", "ratio", "p_value", "message_bytes", "algbw_gb_per_s",
    "busbw_gb_per_s", "omit_if_missing", "layout", "halo_bytes", "neighbours", "partition_us",
    "old_layout", "new_layout", "paired", "skip_unavailable", "estimated_seconds");

static size_t table_length(const struct param *table)
{
    size_t length = 0;
    while (table && table[length].name)
        length++;
    return length;
}

int params_append(struct scope *pool, struct workload *workload, struct param param,
                  struct error *error)
{
    const size_t length = table_length(workload->params);
    const size_t limit = MAX_SETTINGS - table_length(common_params);
    if (length == limit)
        return error_set(error, "%s would pass the limit of %zu keys", workload->name, limit);
    if (!param.default_text)
        return error_set(error, "it needs a default");
    param.default_text = pool_printf(pool, "%s", param.default_text);
    if (value_parse(&param, param.default_text, &(struct setting){0}, error))
        return error_prefix(error, "the default of %s: ", param.name);
    struct param *table = pool_zeroed(pool, length + 2, sizeof *table);
    for (size_t i = 0; i < length; i++)
        table[i] = workload->params[i];
    table[length] = param;
    workload->params = table;
    return 0;
}

static int convert(struct scope *pool, const struct rb_param *declared, struct param *param,
                   struct error *error)
{
    const char *name = declared->name;
    if (!(param->name = plugin_name(pool, name, "its name", error)))
        return -1;
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return error_set(error, "a column's name has only small letters, digits and '_'");
    if (word_find(RESERVED, name) >= 0)
        return error_set(error, "the name is taken by a key or column of rankbench");
    param->help = plugin_text(pool, declared->help ? declared->help : "");
    param->default_text = declared->default_value;
    param->min = declared->min;
    param->max = declared->max == 0 && declared->min >= 0 ? INFINITY : declared->max;
    if (declared->type < RB_COUNT || declared->type > RB_WORD)
        return error_set(error, "its type must be RB_COUNT, RB_REAL or RB_WORD");
    param->type = declared->type == RB_COUNT  ? PARAM_COUNT
                  : declared->type == RB_REAL ? PARAM_REAL
                                              : PARAM_WORD;
    if (param->type == PARAM_WORD)
        param->words = plugin_words(pool, declared->words, NULL, "its words", error);
    return error_status(error);
}

static bool same_words(const char *const *a, const char *const *b)
{
    for (; a && b && *a && *b && strcmp(*a, *b) == 0; a++)
        b++;
    return !(a && *a) && !(b && *b);
}

static int require_alike(const struct param *own, const struct param *earlier, struct error *error)
{
    struct setting own_default;
    const struct setting earlier_default = value_default(earlier);
    if (own->type == earlier->type && same_words(own->words, earlier->words) &&
        (own->type == PARAM_WORD || (own->min == earlier->min && own->max == earlier->max)) &&
        own->default_text &&
        value_parse(own, own->default_text, &own_default, &(struct error){0}) == 0 &&
        value_equal(&own_default, &earlier_default))
        return 0;
    char limits[SETTING_TEXT_SIZE];
    return error_set(error,
                     "the name is taken by a key of other variants (%s; default %s); declare it "
                     "alike to share it, or rename it",
                     earlier->words ? "with other words" : value_describe_limits(earlier, limits),
                     earlier->default_text);
}

/* `defaults`, --set and the columns serve all workloads, so a key is of one kind in all. */
static int require_one_meaning(const struct param *param, struct error *error)
{
    for (const struct workload *const *other = workloads; *other; other++) {
        const struct param *same = workload_param(*other, param->name);
        if (same && (same->type != param->type || same->role != param->role))
            return error_set(error, "the name is taken by another kind of key in %s",
                             (*other)->name);
    }
    return 0;
}

static int declare(struct scope *pool, struct workload *workload, const struct param *param,
                   struct error *error)
{
    const struct param *earlier = workload_param(workload, param->name);
    if (!earlier)
        return require_one_meaning(param, error) ? -1
                                                 : params_append(pool, workload, *param, error);
    const bool is_for_some_variants = earlier->role == ROLE_METHOD && earlier->needs;
    if (param->role == ROLE_METHOD && is_for_some_variants &&
        !param_find(common_params, param->name))
        return require_alike(param, earlier, error);
    return error_set(error, "the name is taken by a key of %s",
                     param_find(common_params, param->name) ? "every workload" : workload->name);
}

const char *const *params_declare(struct scope *pool, struct workload *workload,
                                  const struct rb_param *declared, enum param_role role,
                                  struct error *error)
{
    const char **names = NULL;
    size_t count = 0;
    for (; declared && declared->name; declared++) {
        struct param param = {.role = role, .needs = role == ROLE_METHOD ? NEEDS_OWNER : 0};
        if (convert(pool, declared, &param, error) || declare(pool, workload, &param, error)) {
            error_prefix(error, "parameter '%.80s': ", declared->name);
            return NULL;
        }
        POOL_APPEND(pool, names, count, param.name);
    }
    POOL_APPEND(pool, names, count, NULL);
    return names;
}
