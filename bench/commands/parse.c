/*
 * `rankbench parse KIND TEXT [WORD]...` lends the grammar of configs to the Python tools, so that
 * it is written once. It prints a number on each line, or says why TEXT is not of that kind.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "bench/commands/commands.h"
#include "bench/config/plan_options.h"
#include "bench/config/value.h"
#include "bench/config/words.h"
#include "bench/exit.h"
#include "kernels/core/unicode.h"

enum kind {
    KIND_COUNT,
    KIND_AMOUNT,
    KIND_STUDY,     /* a list, as --study takes it */
    KIND_PREDICT,   /* a list, as --predict takes it */
    KIND_WORD,      /* prints the index of the WORD that it means as a key or value, if any */
    KIND_NAME,      /* prints the index of each WORD that --only would take for it */
    KIND_LOOKALIKE, /* prints its length in bytes if it passes for an ASCII character, or is unseen
                     */
};

static const char *const KINDS[] = {"count", "amount", "study",     "predict",
                                    "word",  "name",   "lookalike", NULL};

static void print_counts(const char *text, int max, struct error *error)
{
    struct rank_counts counts = {0};
    if (rank_counts_add(&counts, text, max, error) == 0)
        for (int i = 0; i < counts.count; i++)
            printf("%d\n", counts.values[i]);
}

static void print_parsed(const char *kind, const char *text, const char *const *words,
                         struct error *error)
{
    int64_t count;
    double amount;
    switch (word_find(KINDS, kind)) {
    case KIND_COUNT:
        if (count_parse(text, &count, error) == 0)
            printf("%" PRId64 "\n", count);
        break;
    case KIND_AMOUNT:
        if (value_parse_amount(text, &amount, error) == 0)
            printf("%.17g\n", amount);
        break;
    case KIND_STUDY:
        print_counts(text, INT_MAX, error);
        break;
    case KIND_PREDICT:
        print_counts(text, MAX_PREDICTED_RANKS, error);
        break;
    case KIND_WORD:
        if (word_find(words, text) >= 0)
            printf("%d\n", word_find(words, text));
        break;
    case KIND_NAME:
        for (int i = 0; words[i]; i++)
            if (word_equal(words[i], text))
                printf("%d\n", i);
        break;
    case KIND_LOOKALIKE:
        if (unicode_lookalike_at(text).bytes)
            printf("%zu\n", unicode_lookalike_at(text).bytes);
        break;
    default:
        word_refuse(KINDS, kind, "a kind of text", error);
    }
}

int command_parse(int argc, char **argv)
{
    struct error error = {0};
    if (argc < 3)
        error_set(&error, "usage: rankbench parse KIND TEXT [WORD]...");
    else
        print_parsed(argv[1], argv[2], (const char *const *)argv + 3, &error);
    if (error_status(&error))
        fprintf(stderr, "rankbench: %s\n", error.text);
    return error_status(&error) ? EXIT_BAD_INPUT : EXIT_OK;
}
