/* SIGUSR1, SIGTERM and SIGINT ask the run to stop in order. */
#pragma once

#include <stdbool.h>

void stop_listen(void);

/* Whether this process has been asked. */
bool stop_requested(void);
