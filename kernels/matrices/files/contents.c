#include "kernels/matrices/files/contents.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "kernels/core/unicode.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define CONVERT(reader) "; convert it in Python: scipy.io.mmwrite('A.mtx', " reader ")"
#define UNPACK(command) "; unpack it with " command ", or use gzip"

static const char PETSC[] = "a PETSc binary file; load it in PETSc and write it with the viewer "
                            "format PETSC_VIEWER_ASCII_MATRIXMARKET, or read it with "
                            "PetscBinaryIO.py and write it with scipy.io.mmwrite";
static const char UTF32[] = "UTF-32 text; save it as UTF-8";

static const struct {
    const char *magic;
    size_t size;
    const char *what;
} FORMATS[] = {
    {MAGIC("\x93NUMPY"), "a NumPy .npy file" CONVERT("numpy.c_[numpy.load(FILE)]")},
    {MAGIC("MATLAB 5.0"),
     "a MATLAB .mat file" CONVERT(
         "scipy.io.loadmat(FILE)[VARIABLE]") ", or download its Matrix Market form"},
    {MAGIC("MATLAB 7.3"), "a MATLAB .mat file of version 7.3; convert it in MATLAB with NIST's "
                          "mmwrite.m, or download its Matrix Market form"},
    {MAGIC("\x89HDF"), "an HDF5 file; read it with h5py, and write it with scipy.io.mmwrite"},
    /* MAT_FILE_CLASSID and VEC_FILE_CLASSID, big-endian, in 32 and in 64 bits. */
    {MAGIC("\0\x12\x7b\x50"), PETSC},
    {MAGIC("\0\x12\x7b\x4e"), PETSC},
    {MAGIC("\0\0\0\0\0\x12\x7b\x50"), PETSC},
    {MAGIC("\0\0\0\0\0\x12\x7b\x4e"), PETSC},
    {MAGIC("PK\3\4"), "a zip archive; unpack it and name the .mtx file inside"},
    {MAGIC("7z\xbc\xaf"), "a 7z archive; unpack it and name the .mtx file inside"},
    {MAGIC("BZh"), "compressed with bzip2" UNPACK("bzip2 -d")},
    {MAGIC("\3757zXZ"), "compressed with xz" UNPACK("xz -d")},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd" UNPACK("zstd -d")},
    {MAGIC("\x04\x22\x4d\x18"), "compressed with lz4" UNPACK("lz4 -d")},
    {MAGIC("\x1f\x9d"), "compressed with compress" UNPACK("uncompress")},
    {MAGIC("\x1f\x8b"), "gzip inside gzip or tar; unpack the outer one"},
    {MAGIC("\xff\xfe\0\0"), UTF32},
    {MAGIC("\0\0\xfe\xff"), UTF32},
};

/* A zip archive whose first member is a .npy file. */
static bool is_npz(const char *bytes, size_t length)
{
    enum { NAME_LENGTH_AT = 26, NAME_AT = 30 };
    if (length < NAME_AT || memcmp(bytes, "PK\3\4", 4) != 0)
        return false;
    const unsigned char *name_length = (const unsigned char *)bytes + NAME_LENGTH_AT;
    const size_t name_end = NAME_AT + name_length[0] + 256U * name_length[1];
    return name_end <= length && memcmp(bytes + name_end - 4, ".npy", 4) == 0;
}

/* The third line starts with a type such as RUA, and the fourth with a format such as (16I5). */
static bool is_rutherford_boeing(const char *bytes, size_t length)
{
    const char *lines[4] = {bytes}, *end = bytes + length;
    for (size_t i = 1; i < COUNT_OF(lines); i++) {
        const char *newline = memchr(lines[i - 1], '\n', (size_t)(end - lines[i - 1]));
        if (!newline)
            return false;
        lines[i] = newline + 1;
    }
    static const char *const TYPE_LETTERS[] = {"rcipq", "suhzr", "ae"};
    for (size_t i = 0; i < COUNT_OF(TYPE_LETTERS); i++)
        if (!lines[2][i] || !strchr(TYPE_LETTERS[i], tolower((unsigned char)lines[2][i])))
            return false;
    const char *format = lines[3];
    while (format < end && *format == ' ')
        format++;
    return format < end && *format == '(';
}

int foreign_refuse(const char *bytes, size_t length, struct error *error)
{
    if (is_npz(bytes, length))
        return error_skip(
            error, "this is a SciPy or NumPy .npz file" CONVERT("scipy.sparse.load_npz(FILE)"));
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (FORMATS[i].size <= length && memcmp(bytes, FORMATS[i].magic, FORMATS[i].size) == 0)
            return error_skip(error, "this is %s", FORMATS[i].what);
    if (is_rutherford_boeing(bytes, length))
        return error_skip(error, "this is a matrix in " RUTHERFORD_BOEING_ADVICE);
    return 0;
}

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
