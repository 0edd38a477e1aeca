/*
 * One key may serve several benchmarks: through `defaults`, --set, `<<` or a list of workloads. It
 * gets a note only if none of them uses it.
 */
#include "bench/config/notes.h"

#include <inttypes.h>
#include <string.h>

#include "bench/config/keys.h"
#include "bench/config/pairs.h"
#include "bench/config/paths.h"
#include "bench/config/settings.h"
#include "bench/config/words.h"
#include "kernels/core/unicode.h"
#include "kernels/lib/case_matrix.h"

struct writer {
    struct scope pool;
    struct map *settled; /* the keys that are used, and the keys and files that have their note */
    FILE *file;
};

#define write_note(writer, place, format, ...)                                                     \
    fprintf((writer)->file, "rankbench: %s: note: " format "\n", place, __VA_ARGS__)

/* False if the key or file was settled before. */
static bool settle(struct writer *writer, const void *subject)
{
    char address[32];
    snprintf(address, sizeof address, "%p", subject);
    const void **slot = map_slot(writer->settled, address);
    const bool is_new = !*slot;
    *slot = subject;
    return is_new;
}

static bool has_variant(const struct benchmark *benchmark, const struct variant *variant)
{
    bool found = benchmark->has_all_variants;
    for (size_t i = 0; i < benchmark->variant_count; i++)
        found |= benchmark->variants[i].variant == variant;
    return found;
}

static bool has_word(const struct axis *axis, int word)
{
    bool found = false;
    for (size_t i = 0; i < axis->count; i++)
        found |= axis->values[i].word == word;
    return found;
}

static bool asks_for_events(const struct axis *axis)
{
    return strcmp(axis->values->param->name, "timer") == 0 && has_word(axis, TIMER_EVENTS);
}

static bool some_variant_takes(const struct benchmark *benchmark, const struct axis *axis)
{
    const struct workload *workload = benchmark->defaults.workload;
    const bool needs_events = asks_for_events(axis);
    for (const struct variant *variant = workload->variants; variant->name; variant++) {
        const unsigned traits = workload->traits | variant->traits;
        if (has_variant(benchmark, variant) &&
            param_applies(axis->values->param, workload, variant) &&
            (!needs_events || traits_allow_events(traits)))
            return true;
    }
    return false;
}

/* As `scaling: strong`, which the results show also where it is unused, and `bytes`, as the size.
 */
static bool is_shown_anyway(const struct benchmark *benchmark, int index)
{
    if (benchmark->defaults.values[index].param->size_in_bytes)
        return true;
    struct setting unused = benchmark->defaults.values[index];
    unused.unused = true;
    char shown[SETTING_TEXT_SIZE], given[SETTING_TEXT_SIZE];
    return benchmark->axes[index].count == 1 &&
           strcmp(setting_format(&unused, shown),
                  value_format(benchmark->axes[index].values, given)) == 0;
}

/* `points` are the benchmark's cases. A workload's `resolve` may mark a setting unused in each. */
static bool some_case_uses(const struct sweep *sweep, struct span points, int index)
{
    bool applies = false;
    for (int64_t i = points.first; i < span_end(points); i++) {
        struct plan_case planned;
        sweep_get(sweep, (size_t)i, &planned);
        const struct setting *setting = &planned.settings.values[index];
        if (!setting->unused)
            return true;
        applies |=
            param_applies(setting->param, planned.settings.workload, planned.settings.variant);
    }
    return !applies; /* then the cases that decide belong to another job or machine */
}

static void settle_used_keys(struct writer *writer, const struct benchmark_list *benchmarks,
                             const struct sweep *sweep)
{
    struct span points = {0};
    for (size_t i = 0; i < benchmarks->count; i++) {
        const struct benchmark *benchmark = benchmarks->items[i];
        points = (struct span){span_end(points), 0};
        while ((size_t)span_end(points) < sweep->count &&
               sweep->points[span_end(points)].benchmark == benchmark)
            points.count++;
        for (int k = 0; k < benchmark->defaults.count; k++)
            if (benchmark->keys[k] && (is_shown_anyway(benchmark, k) ||
                                       (some_variant_takes(benchmark, &benchmark->axes[k]) &&
                                        some_case_uses(sweep, points, k))))
                settle(writer, benchmark->keys[k]);
    }
    /* What --only leaves out may use a key of the file, but --set was not meant for it. */
    for (size_t i = 0; i < benchmarks->left_out_count; i++)
        for (int k = 0; k < MAX_SETTINGS; k++) {
            const struct yaml_item *key = benchmarks->left_out[i]->keys[k];
            if (key && key->source->has_lines)
                settle(writer, key);
        }
}

static const char *list_variants(struct scope *pool, const struct benchmark *benchmark)
{
    if (benchmark->has_all_variants)
        return "any variant";
    const char *list = benchmark->variant_count == 1 ? "variant" : "variants";
    for (size_t i = 0; i < benchmark->variant_count; i++)
        list =
            pool_printf(pool, "%s%s %s", list, i ? "," : "", benchmark->variants[i].variant->name);
    return list;
}

static void note_unused_keys(struct writer *writer, const struct benchmark *benchmark)
{
    const char *workload = benchmark->defaults.workload->name;
    for (int i = 0; i < benchmark->defaults.count; i++) {
        const struct axis *axis = &benchmark->axes[i];
        if (!benchmark->keys[i] || !settle(writer, benchmark->keys[i]))
            continue;
        const char *place = yaml_item_place(&writer->pool, benchmark->keys[i]);
        const char *key = asks_for_events(axis) ? "timer: events" : axis->values->param->name;
        if (some_variant_takes(benchmark, axis))
            write_note(writer, place, "%s means nothing to %s with these settings, and is ignored",
                       key, workload);
        else
            write_note(writer, place, "%s means nothing to %s of %s, and is ignored", key,
                       list_variants(&writer->pool, benchmark), workload);
    }
}

static void note_cold_batch(struct writer *writer, const struct benchmark *benchmark)
{
    const struct settings *defaults = &benchmark->defaults;
    const ptrdiff_t cache = setting_find(defaults, "cache") - defaults->values;
    const ptrdiff_t timer = setting_find(defaults, "timer") - defaults->values;
    const struct yaml_item *key = benchmark->keys[cache];
    if (key && has_word(&benchmark->axes[cache], CACHE_COLD) &&
        has_word(&benchmark->axes[timer], TIMER_BATCH) && settle(writer, key->text))
        write_note(writer, yaml_item_place(&writer->pool, key), "%s",
                   "cache: cold is ignored under timer: batch, whose calls find the cache hot");
}

static bool any_has_param(struct benchmark *const *benchmarks, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (workload_param(benchmarks[i]->defaults.workload, name))
            return true;
    return false;
}

static void note_keys_of_other_workloads(struct writer *writer, const struct yaml_item *map,
                                         const struct benchmark_list *list)
{
    for (size_t i = 0; map && i < map->count; i += 2) {
        const struct yaml_item *key = map->items[i];
        const size_t left_out = key->source->has_lines ? list->left_out_count : 0;
        if (word_find(WORDS("workload", "variant", PAIRING_KEY), key->text) < 0 &&
            !any_has_param(list->items, list->count, key->text) &&
            !any_has_param(list->left_out, left_out, key->text))
            write_note(writer, yaml_item_place(&writer->pool, key),
                       "%s means nothing to the workloads of this run, and is ignored", key->text);
    }
}

/* Within a name it may be meant. At an end it stands for an ASCII quote or space. */
static void note_lookalike(struct writer *writer, const char *place, const char *text)
{
    const char *last = text + strlen(text);
    while (last > text && (*--last & 0xc0) == 0x80) /* inside a character */
        continue;
    const struct lookalike first = unicode_lookalike_at(text);
    const struct lookalike found = first.bytes ? first : unicode_lookalike_at(last);
    if (found.bytes)
        write_note(writer, place, "the %s is part of the name '%s'", found.name, text);
}

static void note_names(struct writer *writer, const struct benchmark *benchmark)
{
    note_lookalike(writer, benchmark->origin, benchmark->name);
    for (int i = 0; i < benchmark->defaults.count; i++)
        for (size_t k = 0; k < benchmark->axes[i].count; k++) {
            const struct setting *value = &benchmark->axes[i].values[k];
            if (value->path && value->param->type == PARAM_TARGET)
                note_lookalike(writer, benchmark->origin, path_base(value->path));
        }
}

static void note_mismatch(struct writer *writer, const struct benchmark *benchmark)
{
    const struct mismatch found = pairs_find_mismatch(&writer->pool, benchmark);
    if (found.file && settle(writer, benchmark->origin))
        write_note(writer, benchmark->origin,
                   "%s is paired with %s, though its name fits %s; if that is wrong, list the "
                   "files in order",
                   path_base(found.file), path_base(found.partner), path_base(found.namesake));
}

/* Of the files that the plan's check has read. */
static void note_open_ends(struct writer *writer, const struct benchmark *benchmark)
{
    for (int i = 0; i < benchmark->defaults.count; i++)
        for (size_t k = 0; k < benchmark->axes[i].count; k++) {
            const char *path = benchmark->axes[i].values[k].path;
            const struct file_facts *facts = path ? file_cache_known(&input_files, path) : NULL;
            if (facts && facts->open_end.line && settle(writer, facts))
                write_note(writer,
                           pool_printf(&writer->pool, "%s:%" PRId64, path, facts->open_end.line),
                           "the file ends in '%s' without a newline, so it may be cut short; if "
                           "that number is right, add the newline",
                           facts->open_end.number.text);
        }
}

void notes_write(const struct document *document, const struct benchmark_list *benchmarks,
                 const struct sweep *sweep, FILE *file)
{
    struct error error = {0};
    struct writer writer = {{.error = &error}, .file = file};
    writer.settled = map_new(&writer.pool);
    note_keys_of_other_workloads(&writer, document->overrides, benchmarks);
    note_keys_of_other_workloads(&writer, document->defaults, benchmarks);
    settle_used_keys(&writer, benchmarks, sweep);
    for (size_t i = 0; i < benchmarks->count; i++) {
        note_unused_keys(&writer, benchmarks->items[i]);
        note_cold_batch(&writer, benchmarks->items[i]);
        note_names(&writer, benchmarks->items[i]);
        note_mismatch(&writer, benchmarks->items[i]);
        note_open_ends(&writer, benchmarks->items[i]);
    }
    for (size_t i = 0; i < benchmarks->left_out_count; i++) {
        const struct benchmark *omitted = benchmarks->left_out[i];
        const struct benchmark *before = i ? benchmarks->left_out[i - 1] : NULL;
        const bool is_noted = before && before->missing_file && before->name == omitted->name;
        if (omitted->missing_file && !is_noted)
            write_note(&writer, omitted->origin, "benchmark %s is left out: there is no %s",
                       omitted->name, omitted->missing_file);
    }
    scope_close(&writer.pool);
}
