#include "kernels/lib/param.h"

#include <assert.h>
#include <string.h>

const struct setting *setting_find(const struct settings *settings, const char *name)
{
    for (int i = 0; i < settings->count; i++)
        if (strcmp(settings->values[i].param->name, name) == 0)
            return &settings->values[i];
    return NULL;
}

static const struct setting *setting_get(const struct settings *settings, const char *name)
{
    const struct setting *setting = setting_find(settings, name);
    assert(setting && "the workload's table has no such parameter");
    return setting;
}

int64_t setting_count(const struct settings *settings, const char *name)
{
    return setting_get(settings, name)->count;
}

double setting_real(const struct settings *settings, const char *name)
{
    return setting_get(settings, name)->real;
}

int setting_word(const struct settings *settings, const char *name)
{
    return setting_get(settings, name)->word;
}

const char *setting_path(const struct settings *settings, const char *name)
{
    return setting_get(settings, name)->path;
}

bool setting_is(const struct settings *settings, const char *name, const char *word)
{
    const struct setting *setting = setting_get(settings, name);
    return setting->word >= 0 && strcmp(setting->param->words[setting->word], word) == 0;
}

struct setting *setting_edit(struct settings *settings, const char *name)
{
    return &settings->values[setting_get(settings, name) - settings->values];
}

int setting_word_among(const struct settings *settings, const char *name, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (setting_is(settings, name, words[i]))
            return i;
    return -1;
}
