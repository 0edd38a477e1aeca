#pragma once

/* One line on standard error. On a terminal it takes the place of the live line of progress. */
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
