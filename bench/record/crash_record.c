#include "bench/record/crash_record.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* The file holds a case's id, a space and the reason. */
void crash_record_write(int directory, const struct crash_record *crash)
{
    const int descriptor = openat(directory, CRASH_RECORD_FILE, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (descriptor < 0)
        return;
    const struct iovec parts[] = {
        {(void *)crash->id, strlen(crash->id)},
        {" ", 1},
        {(void *)crash->reason, strlen(crash->reason)},
    };
    if (writev(descriptor, parts, COUNT_OF(parts)) < 0)
        unlinkat(directory, CRASH_RECORD_FILE, 0);
    close(descriptor);
}

bool crash_record_read(const struct folder *folder, struct crash_record *crash)
{
    *crash = (struct crash_record){0};
    FILE *file = folder_read(folder, CRASH_RECORD_FILE, &(struct error){0});
    if (!file)
        return false;
    const bool found = fread(crash->id, CASE_ID_SIZE - 1, 1, file) == 1 && getc(file) == ' ' &&
                       fread(crash->reason, 1, sizeof crash->reason - 1, file) > 0;
    fclose(file);
    return found;
}

void crash_record_clear(const struct folder *folder)
{
    unlinkat(folder->directory, CRASH_RECORD_FILE, 0);
}
