#include "kernels/matrices/files/tar.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/core/scope.h"
#include "kernels/matrices/files/gzip_status.h"

enum { BLOCK_BYTES = 512, MAX_EXTENSION_MIB = 1 };
#define MAX_MEMBER_BYTES (INT64_C(1) << 50)

struct header {
    char name[100], mode_and_owner[24], size[12], time[12], checksum[8], type, link[100];
    char magic[6], version[2], owner_and_device[80], prefix[155], padding[12];
};
_Static_assert(sizeof(struct header) == BLOCK_BYTES, "a header is one block");

enum { TYPE_GNU_LONG_NAME = 'L', TYPE_PAX = 'x' };

/* What the headers before a member's own say of it. */
struct extension {
    bool has_name;
    int64_t bytes; /* or -1 */
};

/* In octal, or after a first byte of 0x80 in base 256, as GNU tar writes sizes from 8 GiB. -1 if
 * it is neither. */
static int64_t read_number(const char *field, size_t size)
{
    const unsigned char *at = (const unsigned char *)field, *end = at + size;
    int64_t number = 0;
    if (*at == 0x80) {
        for (at++; at < end && number <= MAX_MEMBER_BYTES; at++)
            number = number * 256 + *at;
        return number <= MAX_MEMBER_BYTES ? number : -1;
    }
    while (at < end && *at == ' ')
        at++;
    for (; at < end && *at >= '0' && *at <= '7'; at++)
        number = number * 8 + (*at - '0');
    return at == end || *at == ' ' || *at == '\0' ? number : -1;
}

static bool has_right_checksum(struct header header)
{
    const int64_t stated = read_number(header.checksum, sizeof header.checksum);
    memset(header.checksum, ' ', sizeof header.checksum);
    int64_t sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const unsigned char *)&header)[i];
    return sum == stated;
}

bool tar_is_archive(gzFile file)
{
    struct header header;
    /* The fields are padded with zeros, which a text file has none of. */
    const bool is_archive = gzread(file, &header, sizeof header) == sizeof header &&
                            memchr(&header, 0, offsetof(struct header, magic)) &&
                            (memcmp(header.magic, "ustar", 5) == 0 || has_right_checksum(header));
    gzrewind(file);
    return is_archive;
}

int tar_refuse_short_read(gzFile file, struct error *error)
{
    return gzip_status(file, error) ? -1 : error_set(error, "the tar archive is truncated");
}

static int refuse_header(int64_t offset, struct error *error)
{
    return error_set(error, "the tar archive has a damaged header before byte %" PRId64, offset);
}

/* Reads the last byte, because a seek does not notice the end of the file. */
static int skip_data(gzFile file, const struct tar_member *member, struct error *error)
{
    const int64_t end = member->offset + divide_up(member->bytes, BLOCK_BYTES) * BLOCK_BYTES;
    if (end > gztell(file) && (gzseek(file, end - 1, SEEK_SET) < 0 || gzgetc(file) < 0))
        return tar_refuse_short_read(file, error);
    return 0;
}

/* False at the archive's end, which is a block of zeros or the end of the file. */
static bool read_header(gzFile file, struct header *header, struct error *error)
{
    static const struct header END;
    int length = gzread(file, header, sizeof *header);
    if (length == sizeof *header && memcmp(header, &END, sizeof END) != 0)
        return true;
    if (length > 0 && length < BLOCK_BYTES)
        tar_refuse_short_read(file, error);
    while (length > 0)
        length = gzread(file, header, sizeof *header);
    gzip_status(file, error);
    return false;
}

static void set_long_name(struct tar_member *member, struct extension *extension, const char *name)
{
    snprintf(member->name, sizeof member->name, "%s", name);
    extension->has_name = true;
}

/* Each record is "LENGTH KEY=VALUE\n". False if one is not. */
static bool parse_pax(char *records, struct tar_member *member, struct extension *extension)
{
    for (char *at = records, *end = records + member->bytes, *key; at < end && *at;) {
        const long long length = strtoll(at, &key, 10);
        if (*key++ != ' ' || length <= key - at || length > end - at || at[length - 1] != '\n')
            return false;
        at += length;
        at[-1] = '\0';
        if (strncmp(key, "path=", strlen("path=")) == 0)
            set_long_name(member, extension, key + strlen("path="));
        if (strncmp(key, "size=", strlen("size=")) == 0) {
            char *rest;
            extension->bytes = strtoll(key + strlen("size="), &rest, 10);
            if (*rest || extension->bytes < 0 || extension->bytes > MAX_MEMBER_BYTES)
                return false;
        }
    }
    return true;
}

static int read_extension(gzFile file, char type, struct tar_member *member,
                          struct extension *extension, struct error *error)
{
    if (member->bytes > MAX_EXTENSION_MIB << 20)
        return error_set(error, "a header of the tar archive is longer than the limit of %d MiB",
                         MAX_EXTENSION_MIB);
    struct scope scope = {.error = error};
    char *text = scope_new(&scope, (size_t)member->bytes + 1);
    if (!text)
        return -1;
    if (gzread(file, text, (unsigned)member->bytes) != member->bytes)
        tar_refuse_short_read(file, error);
    else if (type == TYPE_GNU_LONG_NAME)
        set_long_name(member, extension, text);
    else if (!parse_pax(text, member, extension))
        refuse_header(member->offset + member->bytes, error);
    scope_close(&scope);
    return error_status(error);
}

static void set_short_name(struct tar_member *member, const struct header *header)
{
    /* GNU's magic ends in a space, and its headers have other fields in place of the prefix. */
    const bool has_prefix = memcmp(header->magic, "ustar", 6) == 0 && header->prefix[0];
    snprintf(member->name, sizeof member->name, "%.*s%s%.*s",
             has_prefix ? (int)sizeof header->prefix : 0, header->prefix, has_prefix ? "/" : "",
             (int)sizeof header->name, header->name);
}

bool tar_next(gzFile file, struct tar_member *member, struct error *error)
{
    struct extension extension = {.bytes = -1};
    struct header header;
    while (skip_data(file, member, error) == 0 && read_header(file, &header, error)) {
        member->offset = gztell(file);
        member->bytes = read_number(header.size, sizeof header.size);
        if (member->bytes < 0 || !has_right_checksum(header)) {
            refuse_header(member->offset, error);
            return false;
        }
        if (header.type == TYPE_GNU_LONG_NAME || header.type == TYPE_PAX) {
            if (read_extension(file, header.type, member, &extension, error))
                return false;
            continue;
        }
        if (extension.bytes >= 0)
            member->bytes = extension.bytes;
        if (!extension.has_name)
            set_short_name(member, &header);
        if (header.type == '0' || header.type == '\0' || header.type == '7')
            return true;
        if (header.type >= '1' && header.type <= '6') /* links, devices and folders have no data */
            member->bytes = 0;
        extension = (struct extension){.bytes = -1};
    }
    return false;
}
