#include "kernels/matrices/files/contents.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "kernels/core/unicode.h"

enum { UTF16_PIECE_BYTES = 8192 };

struct contents {
    char name[PATH_MAX + sizeof(struct shown_name) + 2];
    gzFile file;
    int64_t file_bytes;

    bool in_archive;
    enum archive_part part;
    struct tar_member member;
    int64_t unread; /* of the member */

    bool knows_encoding;
    enum text_encoding encoding;
    char decoded[UTF16_PIECE_BYTES / 2 * 3];
    size_t decoded_begin, decoded_end; /* what is yet to be handed out */
};

static void close_file(void *file)
{
    gzclose(file);
}

static int open_file(struct contents *contents, struct scope *scope, const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return error_set(scope->error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(scope->error, "this is %s",
                         S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
    contents->file_bytes = status.st_size;
    contents->file = gzopen(path, "rb");
    if (!contents->file)
        return error_set(scope->error, "%s", strerror(errno));
    if (!scope_defer(scope, close_file, contents->file))
        return -1;
    contents->in_archive = tar_is_archive(contents->file);
    return contents->in_archive
               ? archive_find(contents->file, contents->part, &contents->member, scope->error)
               : 0;
}

struct contents *contents_open(struct scope *scope, const char *path, enum archive_part part)
{
    struct contents *contents = scope_new(scope, sizeof *contents);
    if (contents)
        contents->part = part;
    if (!contents || open_file(contents, scope, path)) {
        error_prefix(scope->error, "%s: ", path);
        return NULL;
    }
    contents->unread = contents->member.bytes;
    if (contents->in_archive)
        snprintf(contents->name, sizeof contents->name, "%s(%s)", path,
                 archive_show(&contents->member).text);
    else
        snprintf(contents->name, sizeof contents->name, "%s", path);
    return contents;
}

const char *contents_name(const struct contents *contents)
{
    return contents->name;
}

int64_t contents_file_bytes(const struct contents *contents)
{
    return contents->file_bytes;
}

bool contents_is_plain(const struct contents *contents)
{
    return !contents->in_archive && gzdirect(contents->file);
}

static size_t read_raw(struct contents *contents, char *bytes, size_t wanted, struct error *error)
{
    if (contents->in_archive)
        wanted = (size_t)min_i64((int64_t)wanted, contents->unread);
    const size_t length = (size_t)max_i64(gzread(contents->file, bytes, (unsigned)wanted), 0);
    if (contents->in_archive && wanted > 0) {
        contents->unread -= (int64_t)length;
        if (length < wanted)
            tar_refuse_short_read(contents->file, error);
        else if (contents->unread == 0)
            archive_check_rest(contents->file, contents->part, &contents->member, error);
    }
    return length;
}

/* The first piece is just long enough to tell the encoding. False at the end. */
static bool decode_piece(struct contents *contents, struct error *error)
{
    char raw[UTF16_PIECE_BYTES];
    const size_t length =
        read_raw(contents, raw, contents->knows_encoding ? sizeof raw : ENCODING_MARK_BYTES, error);
    if (!contents->knows_encoding)
        contents->encoding = unicode_encoding(raw, length);
    contents->knows_encoding = true;
    contents->decoded_begin = 0;
    contents->decoded_end = length;
    if (contents->encoding == ENCODING_UTF8)
        memcpy(contents->decoded, raw, length);
    else
        contents->decoded_end =
            unicode_from_utf16(contents->decoded, raw, length, contents->encoding, error);
    return contents->decoded_end > 0;
}

size_t contents_read(struct contents *contents, char *bytes, size_t wanted, struct error *error)
{
    size_t length = 0;
    do {
        const size_t some = (size_t)min_i64(
            (int64_t)(wanted - length), (int64_t)(contents->decoded_end - contents->decoded_begin));
        memcpy(bytes + length, contents->decoded + contents->decoded_begin, some);
        contents->decoded_begin += some;
        length += some;
        if (contents->knows_encoding && contents->encoding == ENCODING_UTF8) {
            length += read_raw(contents, bytes + length, wanted - length, error);
            break;
        }
    } while (length < wanted && decode_piece(contents, error));
    gzip_status(contents->file, error);
    return length;
}
