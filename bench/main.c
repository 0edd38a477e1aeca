/* Finds the command that the first argument names. */
#include <stdio.h>
#include <string.h>

#include "bench/commands/commands.h"
#include "bench/config/words.h"
#include "bench/exit.h"
#include "bench/version.h"
#include "kernels/core/base.h"

static const struct command {
    const char *name, *arguments, *help;
    int (*run)(int argc, char **argv);
} COMMANDS[] = {
    {"run", "[CONFIG]", "verify and time a config's cases; alone, or under mpirun or srun",
     command_run},
    {"profile", "[CONFIG]", "run each case once, for ncu or nsys", command_profile},
    {"plan", "[CONFIG]", "check a config, and show its cases and their memory", command_plan},
    {"list", "[WORKLOAD]", "show workloads, variants, parameters and what can run here",
     command_list},
    {"topo", "", "show the GPU, cores and memory that each rank gets", command_topo},
    {"submit", "CONFIG", "send a scaling study to Slurm", command_tool},
    {"report", "DIR...", "turn results into a page of answers and figures", command_tool},
    {"compare", "OLD NEW", "find what got faster, slower or wrong between two runs", command_tool},
    {"check", "DIR", "accept a cluster, or name its bad GPUs, hosts and links", command_tool},
};

static void print_usage(FILE *file)
{
    fputs("usage: rankbench COMMAND [OPTION]...\n"
          "Finds the fastest reduction, SpMV and communication strategy on MPI ranks and GPUs.\n\n"
          "Commands:\n",
          file);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(file, "  %-8s%-12s%s\n", COMMANDS[i].name, COMMANDS[i].arguments, COMMANDS[i].help);
    fputs("\n`rankbench COMMAND --help` lists a command's options, and `rankbench --version` says\n"
          "how this program was built.\n\n"
          "Exit codes: 0 all is well; 1 a case was wrong, unconverged or failed, or none ran;\n"
          "2 bad usage or input; 3 `check` cannot tell; 75 stopped by a signal, and resumable.\n",
          file);
}

static void print_build_line(void *file, const char *name, const char *value)
{
    if (strcmp(name, "version") == 0)
        fprintf(file, "rankbench %s\n", value);
    else
        fprintf(file, "%s: %s\n", name, value);
}

static int refuse_command(const char *word)
{
    const char *names[COUNT_OF(COMMANDS) + 3] = {"--help", "--version"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        names[i + 2] = COMMANDS[i].name;
    struct error error = {0};
    word_refuse(names, word, "a command", &error);
    fprintf(stderr, "rankbench: %s\n", error.text);
    return EXIT_BAD_INPUT;
}

static int dispatch(int argc, char **argv)
{
    const char *word = argv[0];
    if (strcmp(word, "--version") == 0) {
        version_describe(print_build_line, stdout);
        return EXIT_OK;
    }
    /* These three are for the Python tools, and so not in the list for users. */
    if (strcmp(word, "parse") == 0)
        return command_parse(argc, argv);
    if (strcmp(word, "speedups") == 0)
        return command_speedups();
    if (strcmp(word, "leads") == 0)
        return command_leads();
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        if (argc == 1) {
            print_usage(stdout);
            return EXIT_OK;
        }
        argv[0] = argv[1];
        argv[1] = "--help";
        argv[argc = 2] = NULL;
    }
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strcmp(argv[0], COMMANDS[i].name) == 0)
            return COMMANDS[i].run(argc, argv);
    return refuse_command(argv[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    const int code = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("rankbench: cannot write to standard output\n", stderr);
        return code == EXIT_OK ? EXIT_CASE_FAILED : code;
    }
    return code;
}
