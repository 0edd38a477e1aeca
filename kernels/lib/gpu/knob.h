#pragma once
#include <stdlib.h>
#define KNOB(name, fallback) (getenv(name) ? atoi(getenv(name)) : (fallback))
