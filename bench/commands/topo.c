/* rankbench topo: where the ranks stand, in this job or on a saved machine. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "bench/commands/commands.h"
#include "bench/exit.h"
#include "bench/place/saved.h"

static const char HELP[] =
    "usage: rankbench topo [--csv] [--xml FILE [--ranks N] [--gpus BUSID,...] [--cpuset LIST]]\n\n"
    "Shows the GPU, cores and memory that each rank gets. Start it as you would start `run`.\n\n"
    "  --csv               print the columns of placement.csv\n"
    "  --xml FILE          place ranks on a machine saved by `lstopo --of xml FILE`\n"
    "  --ranks N           this many (default: one for each GPU)\n"
    "  --gpus BUSID,...    which see only these GPUs (default: all of NVIDIA's)\n"
    "  --cpuset LIST       and may use only these processors, such as 0-7,64-71\n";

struct options {
    struct saved_request saved;
    bool csv, help;
};

static int parse_options(struct options *options, int argc, char **argv, struct error *error)
{
    static const struct option KNOWN[] = {
        {"csv", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"xml", required_argument, NULL, 'x'},
        {"ranks", required_argument, NULL, 'r'},
        {"gpus", required_argument, NULL, 'g'},
        {"cpuset", required_argument, NULL, 's'},
        {0},
    };
    struct saved_request *saved = &options->saved;
    for (int at = optind, letter; (letter = getopt_long(argc, argv, "-:h", KNOWN, NULL)) != -1;
         at = optind) {
        if (letter == ':')
            return error_set(error, "%s needs a value", argv[at]);
        if (letter == '?' || letter == 1)
            return error_set(error, "topo does not take '%s'; see `rankbench topo --help`",
                             argv[at]);
        options->csv |= letter == 'c';
        options->help |= letter == 'h';
        saved->xml = letter == 'x' ? optarg : saved->xml;
        saved->ranks = letter == 'r' ? optarg : saved->ranks;
        saved->gpus = letter == 'g' ? optarg : saved->gpus;
        saved->cpuset = letter == 's' ? optarg : saved->cpuset;
    }
    if (!saved->xml && (saved->ranks || saved->gpus || saved->cpuset))
        return error_set(error, "--ranks, --gpus and --cpuset need --xml; for this machine, start "
                                "topo under mpirun or srun");
    return 0;
}

static int wider(int width, const char *text)
{
    return (int)max_i64(width, (int64_t)strlen(text));
}

static void print_table(const struct job *job)
{
    int host = wider(0, "host"), numa = wider(0, "numa"), cpus = wider(0, "cpus");
    for (int rank = 0; rank < job->team.size; rank++) {
        host = wider(host, job->places[rank].host);
        numa = wider(numa, job->places[rank].numa);
        cpus = wider(cpus, job->places[rank].cpus);
    }
    printf("rank  %-*s  %-*s  %-*s  threads  gpu\n", host, "host", numa, "numa", cpus, "cpus");
    for (int rank = 0; rank < job->team.size; rank++) {
        const struct rank_place *place = &job->places[rank];
        printf("%4d  %-*s  %-*s  %-*s  %7d  %s%s%s\n", rank, host, place->host, numa, place->numa,
               cpus, place->cpus, place->threads, job->has_gpu ? place->gpu.bus_id : "none",
               place->gpu.name[0] ? "  " : "", place->gpu.name);
    }
}

static int show(const struct job *job, bool csv, const struct error *error)
{
    if (job->team.rank != 0)
        return error_status(error) ? EXIT_BAD_INPUT : EXIT_OK;
    if (error_status(error)) {
        fprintf(stderr, "rankbench: %s\n", error->text);
        return EXIT_BAD_INPUT;
    }
    if (!job->has_gpu)
        fprintf(stderr, "rankbench: no GPU: %s\n", job->why_no_gpu.text);
    if (csv)
        job_write_placement(job, stdout, true, -1);
    else
        print_table(job);
    return EXIT_OK;
}

int command_topo(int argc, char **argv)
{
    struct options options = {0};
    struct error error = {0};
    struct job job = {0};
    if (parse_options(&options, argc, argv, &error) != 0)
        return show(&job, false, &error);
    if (options.help) {
        fputs(HELP, stdout);
        return EXIT_OK;
    }
    if (options.saved.xml) {
        saved_place(&options.saved, &job, &error);
        const int code = show(&job, options.csv, &error);
        free(job.places);
        return code;
    }
    job_start(&job, &error);
    const int code = show(&job, options.csv, &error);
    job_finish(&job);
    return code;
}
