#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kernels/core/scope.h"
#include "kernels/matrices/files/contents.h"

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

static const struct {
    const char *ending, *noun;
} PARTS[] = {
    [ARCHIVE_MATRIX] = {".mtx", "matrix"},
    [ARCHIVE_RHS] = {"_b.mtx", "right-hand side"},
};

struct shown_name archive_show(const struct tar_member *member)
{
    struct shown_name shown = {""};
    const char *name = member->name;
    while (strlen(name) >= sizeof shown.text || (*name & 0xc0) == 0x80) /* inside a character */
        name++;
    for (size_t i = 0; name[i]; i++)
        shown.text[i] = (unsigned char)name[i] < ' ' ? '?' : name[i];
    return shown;
}

static const char *base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

static bool ends_with(const char *name, const char *ending)
{
    const size_t length = strlen(name);
    return length >= strlen(ending) && strcasecmp(name + length - strlen(ending), ending) == 0;
}

static bool has_suitesparse_name(const char *name, enum archive_part part)
{
    const char *base = base_name(name), *folder = base - (base != name);
    size_t length = 0;
    for (; folder > name && folder[-1] != '/'; folder--)
        length++;
    return length > 0 && strncmp(base, folder, length) == 0 &&
           strcmp(base + length, PARTS[part].ending) == 0;
}

static bool can_be(const char *name, enum archive_part part)
{
    if (base_name(name)[0] == '.') /* as ._NAME.mtx, where macOS keeps a file's attributes */
        return false;
    if (!ends_with(name, PARTS[part].ending) || has_suitesparse_name(name, !part))
        return false;
    return part == ARCHIVE_RHS || !(ends_with(name, "_b.mtx") || ends_with(name, "_x.mtx"));
}

static int refuse_several(enum archive_part part, const struct tar_member *first,
                          const struct tar_member *second, struct error *error)
{
    return error_skip(error,
                      "the archive holds more than one %s, such as %s and %s; unpack it with "
                      "tar -xf, and name the one that you want",
                      PARTS[part].noun, archive_show(first).text, archive_show(second).text);
}

int archive_find(gzFile file, enum archive_part part, struct tar_member *member,
                 struct error *error)
{
    struct tar_member candidates[2];
    size_t count = 0;
    bool has_rutherford_boeing = false;
    *member = (struct tar_member){""};
    while (tar_next(file, member, error)) {
        if (has_suitesparse_name(member->name, part))
            return 0;
        if (count < COUNT_OF(candidates) && can_be(member->name, part))
            candidates[count++] = *member;
        has_rutherford_boeing |= ends_with(member->name, ".rb");
    }
    if (error_status(error))
        return -1;
    /* Such an archive keeps its dense arrays in .mtx files. */
    if (has_rutherford_boeing && (part == ARCHIVE_MATRIX || count == 0))
        return error_skip(error, "the archive holds a matrix in " RUTHERFORD_BOEING_ADVICE);
    if (count == 0)
        return error_skip(error, "the archive holds no %s: that is a file named NAME%s",
                          PARTS[part].noun, PARTS[part].ending);
    if (count > 1)
        return refuse_several(part, &candidates[0], &candidates[1], error);
    *member = candidates[0];
    return gzseek(file, member->offset, SEEK_SET) < 0 ? tar_refuse_short_read(file, error) : 0;
}

int archive_check_rest(gzFile file, enum archive_part part, const struct tar_member *member,
                       struct error *error)
{
    struct tar_member later = *member;
    while (tar_next(file, &later, error))
        if (has_suitesparse_name(later.name, part))
            return refuse_several(part, member, &later, error);
    return error_status(error);
}
