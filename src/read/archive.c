/*
 * libarchive decodes the members, and we write them. Only regular files and their directories are
 * ever made, so no member can lead a later one out of the temporary directory.
 */
#include "read/archive.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/path.h"
#include "base/temporary.h"
#include "read/discover/discover.h"
#include "read/libarchive.h"
#include "read/scan/gunzip.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 256 << 10,
    ALWAYS_ALLOWED_BYTES = 64 << 20,
    BYTES_OF_AN_ENTRY = 4096, /* what an empty file or a directory counts for */
};

struct unpacking {
    struct ca_libarchive library;
    struct archive *archive;
    const char *path, *directory;
    int64_t size;             /* of the archive */
    int64_t room;             /* bytes that may still be written */
    char *block;              /* of BLOCK_BYTES */
    struct ca_arena *scratch; /* for one member */
    struct ca_issues *issues;
    struct ca_error *err;
};

bool ca_has_archive_name(const char *path)
{
    return CA_NAME_FITS_ANY(ca_base_name(path), "*.tar", "*.tar.gz", "*.tgz", "*.tar.zst", "*.tzst",
                            "*.tar.xz", "*.txz", "*.tar.bz2", "*.zip");
}

const char *ca_archive_in_path(struct ca_arena *arena, const char *path)
{
    while (access(path, F_OK) && errno == ENOTDIR)
        path = ca_parent_path(arena, path);
    struct stat status;
    return ca_has_archive_name(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? path
                                                                                            : NULL;
}

/* Whether a path, read from a directory that lies `depth` below the archive's top, leaves it. */
static bool leads_outside(const char *path, int *depth)
{
    if (path[0] == '/')
        return true;
    for (struct ca_text rest = ca_text_of(path), name; ca_split(&rest, '/', &name);) {
        if (ca_text_is(name, "..") && --*depth < 0)
            return true;
        *depth += name.len && !ca_text_is(name, ".") && !ca_text_is(name, "..");
    }
    return false;
}

static bool points_outside(const struct unpacking *unpacking, struct archive_entry *entry,
                           const char *name)
{
    const char *symbolic = unpacking->library.entry_symlink(entry),
               *hard = unpacking->library.entry_hardlink(entry);
    int depth = 0;
    if (leads_outside(name, &depth))
        return true;
    depth--; /* a symbolic link is read from its own directory, and a hard one from the top */
    return (symbolic && leads_outside(symbolic, &depth)) ||
           (hard && leads_outside(hard, &(int){0}));
}

static bool take_room(struct unpacking *unpacking, int64_t bytes)
{
    unpacking->room -= bytes;
    return unpacking->room >= 0 ||
           ca_fail(unpacking->err,
                   "it expands past the limit of %d times its size; if you trust it, unpack it "
                   "yourself",
                   CA_MAX_GZIP_RATIO);
}

static void leave_out(struct unpacking *unpacking, const char *name, const char *kind,
                      const char *why)
{
    ca_add_issue(unpacking->issues, ca_join_path(unpacking->scratch, unpacking->path, name), kind,
                 1, "%s; it is left out", why);
}

static const char *library_error(const struct unpacking *unpacking)
{
    return ca_or(unpacking->library.error_string(unpacking->archive), "it ends too soon");
}

static bool explain_write_error(struct unpacking *unpacking, int problem)
{
    return ca_fail(unpacking->err, "cannot unpack it into %s: %s; set TMPDIR to another place",
                   unpacking->directory, strerror(problem));
}

/* Opens the file, making the directories above it. Sets errno. */
static int create_file(struct unpacking *unpacking, char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int fd = open(path, flags, 0600);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    for (char *slash = path + strlen(unpacking->directory); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int problem = mkdir(path, 0700) ? errno : 0;
        *slash = '/';
        if (!problem)
            unpacking->room -= BYTES_OF_AN_ENTRY;
        else if (problem != EEXIST)
            return -1;
    }
    return open(path, flags, 0600);
}

/* Returns false if the archive is refused. A member that is merely damaged is not whole. */
static bool copy_data(struct unpacking *unpacking, int fd, bool *is_whole)
{
    for (uint64_t offset = 0;;) {
        la_ssize_t got =
            unpacking->library.read_data(unpacking->archive, unpacking->block, BLOCK_BYTES);
        *is_whole = got == 0;
        if (got <= 0)
            return true;
        if (!take_room(unpacking, got))
            return false;
        if (!ca_write_at(fd, unpacking->block, (size_t)got, offset))
            return explain_write_error(unpacking, errno);
        offset += (uint64_t)got;
        ca_progress("unpacking, MiB",
                    (size_t)unpacking->library.filter_bytes(unpacking->archive, -1) >> 20,
                    (size_t)unpacking->size >> 20);
    }
}

static bool unpack_file(struct unpacking *unpacking, const char *name)
{
    char *path = ca_format(unpacking->scratch, "%s/%s", unpacking->directory, name);
    ca_hold_signals();
    int fd = create_file(unpacking, path), problem = errno;
    ca_allow_signals();
    if (fd < 0 && problem != ENAMETOOLONG && problem != ENOTDIR && problem != EISDIR)
        return explain_write_error(unpacking, problem);
    if (fd < 0) {
        leave_out(unpacking, name, "bad_member", strerror(problem));
        return true;
    }
    bool is_whole, ok = copy_data(unpacking, fd, &is_whole);
    if (close(fd) && ok)
        return explain_write_error(unpacking, errno);
    if (ok && !is_whole) {
        unlink(path);
        leave_out(
            unpacking, name, "bad_member",
            ca_format(unpacking->scratch, "it cannot be unpacked (%s)", library_error(unpacking)));
    }
    return ok;
}

static bool unpack_member(struct unpacking *unpacking, struct archive_entry *entry)
{
    const char *name = unpacking->library.entry_pathname(entry);
    if (!take_room(unpacking, BYTES_OF_AN_ENTRY))
        return false;
    if (!name) {
        ca_add_issue(unpacking->issues, unpacking->path, "bad_member", 1,
                     "members whose names cannot be read are left out");
        return true;
    }
    if (points_outside(unpacking, entry, name))
        return ca_fail(unpacking->err,
                       "its member \"%s\" points outside it; if you trust it, unpack it yourself",
                       name);
    if (unpacking->library.entry_size(entry) >
        unpacking->room) /* no need to write it to find that out */
        return take_room(unpacking, unpacking->room + 1);
    while (ca_starts_with(name, "./"))
        name += 2;
    if (unpacking->library.entry_symlink(entry) || unpacking->library.entry_hardlink(entry))
        leave_out(unpacking, name, "link_in_archive", "links in an archive are not followed");
    else if (unpacking->library.entry_filetype(entry) == AE_IFREG)
        return unpack_file(unpacking, name);
    else if (unpacking->library.entry_filetype(entry) != AE_IFDIR)
        leave_out(unpacking, name, "bad_member", "it is not a regular file");
    return true;
}

static bool unpack_members(struct unpacking *unpacking)
{
    struct archive_entry *entry;
    size_t count = 0;
    int status;
    while ((status = unpacking->library.read_next_header(unpacking->archive, &entry)) ==
               ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        ca_arena_reset(unpacking->scratch);
        if (!unpack_member(unpacking, entry))
            return false;
        count++;
    }
    if (status != ARCHIVE_EOF)
        ca_add_issue(unpacking->issues, unpacking->path, "damaged_archive", 1,
                     "it is cut short or damaged after %zu member%s; any others are left out",
                     count, ca_plural(count));
    return true;
}

static bool open_archive(struct unpacking *unpacking)
{
    struct archive *archive = unpacking->archive;
    unpacking->library.read_support_format_tar(archive);
    unpacking->library.read_support_format_zip(archive);
    unpacking->library.read_support_filter_gzip(archive);
    unpacking->library.read_support_filter_zstd(archive);
    unpacking->library.read_support_filter_xz(archive);
    unpacking->library.read_support_filter_bzip2(archive);
    return unpacking->library.read_open_filename(archive, unpacking->path, BLOCK_BYTES) ==
               ARCHIVE_OK ||
           ca_fail(unpacking->err, "it cannot be read as an archive: %s", library_error(unpacking));
}

const char *ca_unpack_archive(struct ca_arena *arena, const char *path, struct ca_issues *issues,
                              struct ca_error *err)
{
    struct ca_libarchive library;
    if (!ca_load_libarchive(&library, err)) {
        ca_add_context(err, "%s", path);
        return NULL;
    }
    struct ca_arena scratch = {0};
    int64_t size = ca_file_size(path);
    struct unpacking unpacking = {.library = library,
                                  .archive = ca_allocated(library.read_new()),
                                  .path = path,
                                  .size = size,
                                  .room = ALWAYS_ALLOWED_BYTES + size * CA_MAX_GZIP_RATIO,
                                  .block = ca_calloc(BLOCK_BYTES, 1),
                                  .scratch = &scratch,
                                  .issues = issues,
                                  .err = err};
    /* libarchive gives names in the locale's encoding, and ours are UTF-8. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    unpacking.directory = open_archive(&unpacking) ? ca_temporary_directory(arena, err) : NULL;
    bool ok = unpacking.directory && unpack_members(&unpacking);
    ca_progress("", 1, 1);
    library.read_free(unpacking.archive);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    free(unpacking.block);
    ca_arena_free(&scratch);
    return ok || ca_context(err, "%s", path) ? unpacking.directory : NULL;
}
