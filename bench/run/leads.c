#include "bench/run/leads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/config/settings.h"
#include "bench/config/words.h"

/* One kernel moves by this much from run to run, however tight the intervals within a run are. */
static const double NOISE_FRACTION = 0.01, NOISE_US = 0.2;

/* The times of one size, the fastest first. */
struct contest {
    struct message_time **times;
    size_t count;
};

static int by_size_and_time(const void *left, const void *right)
{
    const struct message_time *a = *(struct message_time *const *)left;
    const struct message_time *b = *(struct message_time *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? 1 : -1;
    if (a->time_us != b->time_us)
        return a->time_us > b->time_us ? 1 : -1;
    return strcmp(a->name, b->name);
}

static bool ties_for_first(const struct contest *contest, const struct message_time *own)
{
    const struct message_time *best = contest->times[0];
    return own == best ||
           own->time_us - best->time_us <= fmax(NOISE_FRACTION * best->time_us, NOISE_US) ||
           own->low_us <= best->high_us;
}

/* `auto` ties with the algorithm that it chose, and would hide where that one changes. */
static bool may_lead(const struct contest *contest, const struct message_time *own)
{
    for (size_t i = 0; i < contest->count && !*own->algorithm; i++) {
        const struct message_time *other = contest->times[i];
        if (*other->algorithm && strcmp(other->comm, own->comm) == 0 &&
            strcmp(other->variant, own->variant) == 0 && ties_for_first(contest, other))
            return false;
    }
    return ties_for_first(contest, own);
}

/* NULL unless the contest has that name among those that may lead. */
static struct message_time *contender(const struct contest *contest, const char *name)
{
    for (size_t i = 0; i < contest->count; i++)
        if (strcmp(contest->times[i]->name, name) == 0 && may_lead(contest, contest->times[i]))
            return contest->times[i];
    return NULL;
}

/* Neighbouring sizes with one leader. */
struct stretch {
    const char *name;
    size_t length;
    double log_time; /* summed over the sizes */
};

static struct stretch stretch_of(const struct contest *contests, size_t count, const char *name)
{
    struct stretch stretch = {name};
    for (const struct message_time *own;
         stretch.length < count && (own = contender(&contests[stretch.length], name));
         stretch.length++)
        stretch.log_time += log(own->time_us);
    return stretch;
}

/* The lead goes to the one that keeps it longest, so it changes only where a leader is beaten. */
static struct stretch longest_stretch(const struct contest *contests, size_t count)
{
    struct stretch best = {"", .log_time = INFINITY};
    for (size_t i = 0; i < contests->count; i++) {
        const struct stretch own = stretch_of(contests, count, contests->times[i]->name);
        if (own.length > best.length || (own.length == best.length && own.log_time < best.log_time))
            best = own;
    }
    return best;
}

static const char *size_text(struct scope *pool, double bytes)
{
    const char *const *unit = WORDS("B", "KiB", "MiB", "GiB");
    for (; unit[1] && fmod(bytes, 1024) == 0; unit++)
        bytes /= 1024;
    return pool_printf(pool, "%.0f %s", bytes, *unit);
}

/* Those that tie with the leader at all sizes of its stretch, in brackets. */
static const char *ties_text(struct scope *pool, const struct contest *contests,
                             struct stretch stretch)
{
    const char *text = "";
    for (size_t i = 0; i < contests->count; i++) {
        const char *name = contests->times[i]->name;
        if (strcmp(name, stretch.name) != 0 &&
            stretch_of(contests, stretch.length, name).length == stretch.length)
            text = pool_printf(pool, "%s%s%s", text, *text ? ", " : " (tied with ", name);
    }
    return *text ? pool_printf(pool, "%s)", text) : "";
}

static const char *lead_sentence(struct scope *pool, const struct contest *contests, size_t count)
{
    const char *text = "";
    for (size_t first = 0, end; first < count; first = end) {
        const struct stretch stretch = longest_stretch(contests + first, count - first);
        end = first + stretch.length;
        for (size_t i = first; i < end; i++)
            contender(&contests[i], stretch.name)->leads = true;
        const char *last = size_text(pool, contests[end - 1].times[0]->bytes);
        const char *where = end < count  ? pool_printf(pool, " up to %s", last)
                            : first > 0  ? ""
                            : count == 1 ? pool_printf(pool, " at %s", last)
                                         : " at every size";
        text =
            pool_printf(pool, "%s%s%s%s%s%s", text, first ? ", then " : "", stretch.name,
                        first ? "" : " leads", where, ties_text(pool, contests + first, stretch));
    }
    return text;
}

static void compare_with_nccl(const struct contest *contest)
{
    double nccl_us = NAN;
    for (size_t i = 0; i < contest->count; i++)
        if (!*contest->times[i]->variant && strcmp(contest->times[i]->comm, "nccl") == 0)
            nccl_us = fmin(nccl_us, contest->times[i]->time_us);
    for (size_t i = 0; i < contest->count; i++)
        contest->times[i]->over_nccl = nccl_us / contest->times[i]->time_us;
}

/* Nothing where no nccl case ran, or nccl itself leads everywhere. */
static const char *nccl_sentence(struct scope *pool, const struct message_time *times, size_t count)
{
    double least = NAN, most = NAN;
    bool has_other_leader = false;
    for (const struct message_time *own = times; own < times + count; own++)
        if (own->leads && !isnan(own->over_nccl)) {
            least = fmin(least, own->over_nccl);
            most = fmax(most, own->over_nccl);
            has_other_leader |= *own->variant || strcmp(own->comm, "nccl") != 0;
        }
    if (!has_other_leader)
        return "";
    const char *low = pool_printf(pool, "%.2f", least), *high = pool_printf(pool, "%.2f", most);
    return pool_printf(pool, " The leader has %s times the speed of the best nccl case.",
                       strcmp(low, high) == 0 ? low : pool_printf(pool, "%s to %s", low, high));
}

const char *leads_find(struct scope *pool, struct message_time *times, size_t count)
{
    struct message_time **sorted =
        (struct message_time **)pool_zeroed(pool, count + 1, sizeof(struct message_time *));
    bool shared_gpu = false;
    for (size_t i = 0; i < count; i++) {
        struct message_time *own = sorted[i] = &times[i];
        own->name = pool_printf(pool, "%s%s%s%s%s", own->variant, *own->variant ? "/" : "",
                                own->comm, *own->algorithm ? " " : "", own->algorithm);
        own->leads = false;
        shared_gpu |= own->shared_gpu;
    }
    qsort((void *)sorted, count, sizeof(struct message_time *), by_size_and_time);
    struct contest *contests = NULL;
    size_t contest_count = 0;
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (++end < count && sorted[end]->bytes == sorted[begin]->bytes)
            continue;
        const struct contest contest = {sorted + begin, end - begin};
        compare_with_nccl(&contest);
        if (contest.count > 1)
            POOL_APPEND(pool, contests, contest_count, contest);
    }
    if (contest_count == 0)
        return "";
    const char *lead = lead_sentence(pool, contests, contest_count);
    return pool_printf(
        pool, "%s.%s%s", lead, nccl_sentence(pool, times, count),
        shared_gpu ? " Ranks shared a GPU, so this is the software's cost, and no scaling." : "");
}

/* The times that compete, and the settings that tell them from other such sets. */
struct series {
    const char *label;
    struct message_time *times;
    size_t count;
};

static const char *label_of(struct scope *pool, const struct settings *settings,
                            const bool varies[MAX_SETTINGS])
{
    const char *label = "";
    for (int i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->values[i];
        char text[SETTING_TEXT_SIZE];
        if (varies[i] && !setting->unused &&
            word_find(WORDS("size", "comm", "allreduce"), setting->param->name) < 0)
            label = pool_printf(pool, "%s%s%s=%s", label, *label ? " " : "", setting->param->name,
                                value_format(setting, text));
    }
    return label;
}

static struct message_time time_of(const struct settings *settings, const struct case_state *state)
{
    const int algorithm = setting_word(settings, "allreduce");
    return (struct message_time){
        settings_traits(settings) & TRAIT_TUNED ? "" : settings->variant->name,
        TRANSPORT_WORDS[setting_word(settings, "comm")],
        algorithm == RB_ALLREDUCE_AUTO ? "" : ALGORITHM_WORDS[algorithm],
        state->shared_gpu,
        (double)setting_count(settings, "size") * (double)dtype_size(settings_dtype(settings)),
        fmax(state->median_us, 1e-3), /* a clock that reads 0 has not ticked */
        state->ci95_low_us,
        state->ci95_high_us,
    };
}

const char *leads_of_run(struct scope *pool, const struct plan *plan, const struct case_list *cases,
                         struct span indices, const bool varies[MAX_SETTINGS])
{
    struct series *all = NULL;
    size_t count = 0;
    for (size_t index = (size_t)indices.first; index < (size_t)span_end(indices); index++) {
        struct plan_case planned;
        const struct settings *settings = &planned.settings;
        plan_get(plan, index, &planned);
        if (!settings_size_in_bytes(settings))
            return "";
        if (!case_is_sound(&cases->states[index]) || setting_find(settings, "comm")->unused ||
            setting_count(settings, "ranks") == 1)
            continue;
        const struct series own = {label_of(pool, settings, varies)};
        size_t found = 0;
        while (found < count && strcmp(all[found].label, own.label) != 0)
            found++;
        if (found == count)
            POOL_APPEND(pool, all, count, own);
        POOL_APPEND(pool, all[found].times, all[found].count,
                    time_of(settings, &cases->states[index]));
    }
    const char *text = "";
    for (size_t i = 0; i < count; i++) {
        const char *said = leads_find(pool, all[i].times, all[i].count);
        if (*said)
            text = pool_printf(pool, "%s%s%s%s\n", text, all[i].label, *all[i].label ? ": " : "",
                               said);
    }
    return text;
}
