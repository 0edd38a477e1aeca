/* Each command takes its own arguments, its name first, and returns an exit code. */
#pragma once

int command_run(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_plan(int argc, char **argv);
int command_list(int argc, char **argv);
int command_topo(int argc, char **argv);

/* What the Python tools ask of this program. */
int command_parse(int argc, char **argv);
int command_speedups(void);
int command_leads(void);

/* submit, report, compare and check: hands over to the Python package. */
int command_tool(int argc, char **argv);
