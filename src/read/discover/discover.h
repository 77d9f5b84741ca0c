/* The parts of finding captures: walking directories, recognising files, and splitting them. */
#ifndef CA_READ_DISCOVER_DISCOVER_H
#define CA_READ_DISCOVER_DISCOVER_H

#include "base/path.h"
#include "read/source.h"

#include <clusteran/map.h>

struct ca_search {
    struct ca_arena *arena;
    const char *root;
    ca_sources sources;
    struct ca_issues *issues;
    bool refused; /* `err` says why the run cannot go on */
    struct ca_error *err;
    ca_sources logs;
    bool is_for_logs;  /* captures are passed over */
    bool only_glances; /* as in struct ca_load_request */
};

/* probe.c. Whether a file's name makes it worth a look. */
bool ca_may_be_capture(const char *name);
/* Adds an issue for a name such as rank2.json.tmp, and says whether it did. */
bool ca_report_unfinished(struct ca_search *search, const char *path);
/* Decides by content. A file that was asked for by name is complained about whatever its name. */
void ca_probe_file(struct ca_search *search, const char *path, bool was_named);

/* split.c. The kernels of one file, by process and device. */
struct ca_part_count {
    struct ca_arena *arena;
    ca_parts parts;
    size_t latest;
};

/* With an unknown duration, it only notes that the process is there. */
void ca_count_kernel(struct ca_part_count *count, struct ca_text label, int64_t process,
                     int32_t device, ca_ns duration);
/* Makes a capture of each rank in a file. Files that only repeat others are reported and dropped.
 */
void ca_split_captures(struct ca_search *search, const struct ca_load_request *request);

/* survey.c */
void ca_count_devices(const struct ca_source *source, const struct ca_load_request *request,
                      struct ca_part_count *count);

/* names.c. Takes ranks and times from the sources' names, and drops ranks above the limit. */
void ca_read_names(struct ca_search *search);
struct ca_source ca_new_source(const char *path, const struct ca_format *format);
/* Whether a name fits a pattern in which # is a number and * anything; case does not count. */
bool ca_name_fits(const char *name, const char *pattern, int64_t numbers[3]);
/* The patterns end with NULL, as CA_NAMES() makes them. */
bool ca_name_fits_any(const char *name, const char *const *patterns);
#define CA_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CA_NAME_FITS_ANY(name, ...) ca_name_fits_any(name, CA_NAMES(__VA_ARGS__))
const char *ca_without_extension(struct ca_arena *arena, const char *path);
/* A negative number is no rank. One that is too large stays so, to be reported. */
int32_t ca_as_rank(int64_t number);
/* The number after the last "rank" in a path, or unknown. */
int32_t ca_rank_in_name(const char *path);
/* The last run of ten or more digits in a name. */
struct ca_text ca_stamp_in_name(const char *name);
/* The time that such digits stand for, as a count since 1970 or as a date; or unknown. */
ca_ns ca_time_of_stamp(int64_t stamp);
/* The number after a word such as TP in "1773.5-TP-2-PP-1" or "[TP02]", or unknown. */
int32_t ca_coordinate_in(const char *name, const char *word);
/* A guess at the memory that loading a file takes. */
int64_t ca_memory_for(const char *path);
/* A number that changes when the file's name, size or times do; 0 if there is no such file. */
uint64_t ca_file_version(const char *path);
/* Both at one look: returns the version, and adds the guess to `memory`. */
uint64_t ca_version_and_memory(const char *path, int64_t *memory);

#endif
