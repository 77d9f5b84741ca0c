/* Paths, directories and whole reads and writes. */
#ifndef CA_BASE_PATH_H
#define CA_BASE_PATH_H

#include <clusteran/error.h>
#include <clusteran/text.h>

const char *ca_join_path(struct ca_arena *arena, const char *directory, const char *name);
const char *ca_base_name(const char *path);
/* The part of `path` below `root`, or else its last name. */
const char *ca_path_below(const char *root, const char *path);
/* Whether `path` is `root` or lies below it; both are absolute. */
bool ca_is_within(const char *path, const char *root);
const char *ca_parent_path(struct ca_arena *arena, const char *path);
/* Absolute, with links resolved; NULL, with errno set, if it does not exist. */
const char *ca_real_path(struct ca_arena *arena, const char *path);

bool ca_is_directory(const char *path);
/* The size of a regular file, or -1. */
int64_t ca_file_size(const char *path);
/* A hash of a regular file's first `most` bytes; 0 for anything else. */
uint64_t ca_hash_file(const char *path, size_t most);

struct ca_entry {
    const char *name;
    bool is_directory; /* links are followed */
};

typedef CA_VEC(struct ca_entry) ca_entries;

/* Sorted by name, with numbers in numeric order. */
CA_MUST_USE bool ca_list_directory(struct ca_arena *arena, const char *path, ca_entries *entries,
                                   struct ca_error *err);
/* Makes a directory and its parents. */
CA_MUST_USE bool ca_make_directories(const char *path, struct ca_error *err);
/* Removes a directory and all below it, without following links. */
void ca_remove_tree(const char *path);

/* These set errno; a file that ends too soon gives EIO. */
CA_MUST_USE bool ca_read_at(int fd, void *data, size_t size, uint64_t offset);
CA_MUST_USE bool ca_write_at(int fd, const void *data, size_t size, uint64_t offset);
/* A new file without a name, which ends with its descriptor; -1 on failure. */
int ca_open_unlinked(const char *directory);
/* Gives that part of a file back to the disk, where the file system can. */
void ca_discard_at(int fd, size_t size, uint64_t offset);

#endif
