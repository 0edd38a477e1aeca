/*
 * Parameters. One table row drives parsing, the default, the range, `list`, typo suggestions and
 * the CSV column; `struct settings` holds the values of one case.
 */
#pragma once

#include "kernels/core/base.h"
#include "kernels/lib/trait.h"

enum param_type {
    PARAM_COUNT,  /* 2^20, 1Mi, or a range of them */
    PARAM_REAL,   /* finite */
    PARAM_WORD,   /* one of `words` */
    PARAM_FLAG,   /* true or false */
    PARAM_SOURCE, /* one of `words`, or a file to read, or a pattern of files */
    PARAM_TARGET, /* one of `words`, or a file to write */
};

enum param_role {
    ROLE_PROBLEM,  /* what is computed: cases that agree in all of these share a reference */
    ROLE_METHOD,   /* how it is computed or timed */
    ROLE_SAMPLING, /* how long it is measured and what is saved: no part of a case's identity */
};

struct param {
    const char *name; /* NULL ends a table */
    const char *help;
    enum param_type type;
    enum param_role role;
    const char *default_text; /* as a user would type it */
    /* NULL-terminated. A count or real may have them too, such as "auto", beside its numbers. */
    const char *const *words;
    double min, max;
    bool exclusive; /* min and max themselves are refused */
    unsigned needs; /* traits without which the parameter means nothing to a variant */
};

/* As `needs`: no traits will do, and a variant must name the parameter among its own. */
#define NEEDS_OWNER (~0u)

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct setting {
    const struct param *param;
    bool unused;   /* it means nothing to this case: it holds the default, and its cell is empty */
    int word;      /* an index into the parameter's words, or -1 for a number or a file */
    int64_t count; /* of a count; 0 or 1 for a flag */
    double real;
    const char *path; /* absolute; NULL for a word */
};

enum { MAX_SETTINGS = 34 };

struct settings {
    const struct workload *workload;
    const struct variant *variant;
    int count;
    struct setting values[MAX_SETTINGS];
};

/* NULL where the case's workload has no such parameter. */
const struct setting *setting_find(const struct settings *settings, const char *name);

/* These take the name of a parameter that the workload has. */
int64_t setting_count(const struct settings *settings, const char *name);
double setting_real(const struct settings *settings, const char *name);
int setting_word(const struct settings *settings, const char *name);
const char *setting_path(const struct settings *settings, const char *name);
bool setting_is(const struct settings *settings, const char *name, const char *word);
struct setting *setting_edit(struct settings *settings, const char *name);
