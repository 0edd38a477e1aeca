#include "kernels/matrices/files/archive.h"

#include <string.h>
#include <strings.h>

#include "kernels/matrices/files/foreign.h"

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
