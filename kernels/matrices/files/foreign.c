#include "kernels/matrices/files/contents.h"

#include <ctype.h>
#include <string.h>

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
