#include "bench/text/warning.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "kernels/core/error.h"

void print_warning(const char *format, ...)
{
    char text[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%srankbench: warning: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}
