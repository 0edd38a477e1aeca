#include "bench/place/launcher.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_file(pid_t process, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, file);
    return fopen(path, "re");
}

/* 0 if there is none, or if it cannot be read. */
static pid_t process_parent(pid_t process)
{
    static const char KEY[] = "PPid:";
    FILE *status = open_file(process, "status");
    if (!status)
        return 0;
    pid_t parent = 0;
    for (char line[256]; !parent && fgets(line, sizeof line, status);)
        if (strncmp(line, KEY, strlen(KEY)) == 0)
            parent = (pid_t)strtol(line + strlen(KEY), NULL, 10);
    fclose(status);
    return parent;
}

bool process_has_word(pid_t process, const char *file,
                      bool (*test)(const char *before, const char *word, const void *context),
                      const void *context)
{
    FILE *stream = open_file(process, file);
    if (!stream)
        return false;
    char *words[2] = {NULL};
    size_t sizes[2] = {0};
    bool found = false;
    for (int at = 0; !found && getdelim(&words[at], &sizes[at], '\0', stream) > 0; at = !at)
        found = test(words[!at] ? words[!at] : "", words[at], context);
    free(words[0]);
    free(words[1]);
    fclose(stream);
    return found;
}

static bool sets_variable(const char *before, const char *word, const void *name)
{
    (void)before;
    const size_t length = strlen(name);
    return strncmp(word, name, length) == 0 && word[length] == '=';
}

/* Whether the process was started with this environment variable. */
static bool process_has_variable(pid_t process, const char *name)
{
    return process_has_word(process, "environ", sets_variable, name);
}

/* -1 unless the variable holds a whole number. */
static int read_count(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    const long count = text ? strtol(text, &end, 10) : -1;
    return count >= 0 && count <= INT_MAX && end != text && !*end ? (int)count : -1;
}

/* Slurm lists the ranks of all nodes, as in "4(x2),3". */
static int read_slurm_count(const char *name)
{
    char *text = getenv(name);
    for (long node = read_count("SLURM_NODEID"); text && node >= 0; text++) {
        const long count = strtol(text, &text, 10);
        node -= text[0] == '(' && text[1] == 'x' ? strtol(text + 2, &text, 10) : 1;
        if (node < 0)
            return count <= INT_MAX ? (int)count : -1;
        text += *text == ')';
        if (*text != ',')
            break;
    }
    return -1;
}

/* The nearest ancestor that is no wrapper of this rank. */
static pid_t find_process(const char *rank_variable)
{
    pid_t process = getppid();
    while (process_has_variable(process, rank_variable))
        process = process_parent(process);
    return process;
}

struct launcher launcher_find(void)
{
    enum { MAX_LOCAL_SIZE = 65536 };
    /* The innermost launcher first: mpirun starts its own daemons through srun. */
    static const struct {
        const char *rank, *size;
        int (*read_size)(const char *name);
    } VARIABLES[] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", read_count},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", read_count}, /* MPICH and Intel MPI */
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", read_count},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", read_count}, /* HPE Cray's mpiexec */
        {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", read_slurm_count},
    };
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const int rank = read_count(VARIABLES[i].rank);
        if (rank < 0)
            continue;
        const int size = VARIABLES[i].read_size(VARIABLES[i].size);
        return (struct launcher){rank, rank < size && size <= MAX_LOCAL_SIZE ? size : 0,
                                 find_process(VARIABLES[i].rank)};
    }
    return (struct launcher){0};
}

int launcher_check(int world_size, struct error *error)
{
    /* The innermost launcher first, as above. */
    static const char *const COUNTS[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        const char *count = getenv(COUNTS[i]);
        if (!count)
            continue;
        if (world_size > 1 || strtol(count, NULL, 10) <= 1)
            return 0;
        return error_set(error,
                         "the launcher started %s processes (%s), but each is rank 0 of its own "
                         "job; use the mpirun of the MPI that rankbench was built with, or "
                         "srun --mpi=pmix",
                         count, COUNTS[i]);
    }
    return 0;
}
