/* A thread that ends the process when a step takes too long. There is one step at a time. */
#pragma once

/* After `seconds`, 0 for never, the thread calls `expire`, and then exits with EXIT_CASE_FAILED.
 * Time in which the process is suspended does not count. */
void watchdog_arm(double seconds, void (*expire)(void *context), void *context);

/* Never returns if the time was up. */
void watchdog_disarm(void);
