/*
 * libarchive is loaded only when an archive is met. With the libraries that it needs for XML, it
 * would double the time in which the program starts.
 */
#ifndef CA_READ_LIBARCHIVE_H
#define CA_READ_LIBARCHIVE_H

#include <clusteran/error.h>

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define CA_LIBARCHIVE_FUNCTIONS(FUNCTION)                                                          \
    FUNCTION(read_new) FUNCTION(read_free) FUNCTION(read_open_filename) FUNCTION(error_string)     \
    FUNCTION(read_support_format_tar) FUNCTION(read_support_format_zip)                            \
    FUNCTION(read_support_filter_gzip) FUNCTION(read_support_filter_zstd)                          \
    FUNCTION(read_support_filter_xz) FUNCTION(read_support_filter_bzip2)                           \
    FUNCTION(read_next_header) FUNCTION(read_data) FUNCTION(filter_bytes)                          \
    FUNCTION(entry_pathname) FUNCTION(entry_size) FUNCTION(entry_filetype)                         \
    FUNCTION(entry_symlink) FUNCTION(entry_hardlink)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define CA_LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *name;

struct ca_libarchive {
    CA_LIBARCHIVE_FUNCTIONS(CA_LIBARCHIVE_MEMBER)
};

CA_MUST_USE bool ca_load_libarchive(struct ca_libarchive *library, struct ca_error *err);

#endif
