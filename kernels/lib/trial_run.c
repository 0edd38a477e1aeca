#include "kernels/lib/trial.h"

/* Alone in its file, so that the tests' linker can wrap every call and plant faults. */
void trial_run(struct trial *trial)
{
    trial->settings->variant->run(trial);
}
