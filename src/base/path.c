#include "base/path.h"

#include "base/hash.h"
#include "base/mounts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *ca_join_path(struct ca_arena *arena, const char *directory, const char *name)
{
    return ca_format(arena, "%s%s%s", directory, ca_ends_with(directory, "/") ? "" : "/", name);
}

const char *ca_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *ca_path_below(const char *root, const char *path)
{
    size_t len = strlen(root);
    return strncmp(path, root, len) == 0 && path[len] == '/' ? path + len + 1 : ca_base_name(path);
}

bool ca_is_within(const char *path, const char *root)
{
    size_t len = strlen(root);
    return ca_starts_with(path, root) &&
           (!path[len] || path[len] == '/' || ca_ends_with(root, "/"));
}

const char *ca_parent_path(struct ca_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/"
                         : ca_text_copy(arena, (struct ca_text){path, (size_t)(slash - path)});
}

const char *ca_real_path(struct ca_arena *arena, const char *path)
{
    char real[PATH_MAX];
    if (!realpath(CA_ON_DISK(path), real))
        return NULL;
    const struct ca_mount *mount = ca_mount_of(path);
    if (mount && ca_is_within(real, mount->directory))
        return ca_format(arena, "%s%s", mount->archive, real + strlen(mount->directory));
    errno = ENOENT; /* ".." leads nowhere from the top of an archive */
    return mount ? NULL : ca_copy_string(arena, real);
}

bool ca_is_directory(const char *path)
{
    struct stat status;
    return stat(CA_ON_DISK(path), &status) == 0 && S_ISDIR(status.st_mode);
}

int64_t ca_file_size(const char *path)
{
    struct stat status;
    return stat(CA_ON_DISK(path), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct ca_entry *)a)->name, ((const struct ca_entry *)b)->name);
}

static bool leads_to_directory(DIR *directory, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

bool ca_list_directory(struct ca_arena *arena, const char *path, ca_entries *entries,
                       struct ca_error *err)
{
    *entries = (ca_entries){0};
    DIR *directory = opendir(CA_ON_DISK(path));
    if (!directory)
        return ca_fail(err, "cannot list the directory: %s", strerror(errno));
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!ca_same_text(entry->d_name, ".") && !ca_same_text(entry->d_name, ".."))
            CA_PUSH(arena, entries,
                    (struct ca_entry){ca_copy_string(arena, entry->d_name),
                                      leads_to_directory(directory, entry)});
    closedir(directory);
    if (entries->items)
        qsort(entries->items, entries->count, sizeof *entries->items, by_name);
    return true;
}

bool ca_make_directories(const char *path, struct ca_error *err)
{
    char prefix[PATH_MAX];
    size_t len = strlen(path);
    if (len >= sizeof prefix)
        return ca_fail(err, "cannot create %.100s...: %s", path, strerror(ENAMETOOLONG));
    for (size_t end = 1; end <= len; end++) {
        if (end < len && path[end] != '/')
            continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        int problem = mkdir(prefix, 0750) ? errno : 0;
        if (problem && !ca_is_directory(prefix))
            return ca_fail(err, "cannot create the directory %s: %s", prefix,
                           strerror(problem == EEXIST ? ENOTDIR : problem));
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void ca_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

uint64_t ca_hash_file(const char *path, size_t most)
{
    int fd = ca_file_size(path) > 0 ? open(CA_ON_DISK(path), O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return 0;
    char block[16 << 10];
    uint64_t hash = 0;
    for (ssize_t got; most && (got = read(fd, block, CA_MIN(most, sizeof block))) > 0;
         most -= (size_t)got)
        hash = ca_mix(hash, ca_hash_bytes(block, (size_t)got));
    close(fd);
    return hash;
}

bool ca_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = EIO;
        if (got <= 0 && errno != EINTR)
            return false;
        done += (size_t)CA_MAX(got, 0);
    }
    return true;
}

bool ca_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += (size_t)CA_MAX(put, 0);
    }
    return true;
}

int ca_open_unlinked(const char *directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.clusteran-spill-XXXXXX", directory);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

void ca_discard_at(int fd, size_t size, uint64_t offset)
{
    (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}
