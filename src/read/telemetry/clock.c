/* Dates and times in logs, which are mostly local and seldom say so. */
#include "base/path.h"
#include "read/telemetry/reader.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const ca_ns SECOND = 1000000000;
enum { FIRST_YEAR = 1970, LAST_YEAR = 2200 };

struct scanner {
    const char *at, *end;
};

static bool take_mark(struct scanner *text, const char *marks)
{
    for (; text->at < text->end && *marks; marks++) {
        if (*text->at == *marks) {
            text->at++;
            return true;
        }
    }
    return false;
}

static bool take_number(struct scanner *text, int most_digits, int least, int most, int *number)
{
    const char *start = text->at;
    for (*number = 0;
         text->at < text->end && text->at - start < most_digits && ca_is_digit(*text->at);)
        *number = *number * 10 + (*text->at++ - '0');
    return text->at > start && *number >= least && *number <= most;
}

static bool take_date(struct scanner *text, struct tm *date)
{
    if (!take_number(text, 4, FIRST_YEAR, LAST_YEAR, &date->tm_year))
        return false;
    bool has_marks = take_mark(text, "/-.");
    bool ok = take_number(text, 2, 1, 12, &date->tm_mon) && take_mark(text, "/-.") == has_marks &&
              take_number(text, 2, 1, 31, &date->tm_mday);
    date->tm_year -= 1900;
    date->tm_mon--;
    return ok;
}

/* Fills in the hour and minute, and gives the rest in nanoseconds. */
static bool take_clock(struct scanner *text, struct tm *date, ca_ns *rest)
{
    int second = 0;
    if (!take_number(text, 2, 0, 23, &date->tm_hour) || !take_mark(text, ":") ||
        !take_number(text, 2, 0, 59, &date->tm_min) ||
        (take_mark(text, ":") && !take_number(text, 2, 0, 60, &second)))
        return false;
    *rest = second * SECOND;
    if (take_mark(text, ".,"))
        for (ca_ns unit = SECOND / 10; text->at < text->end && ca_is_digit(*text->at); unit /= 10)
            *rest += unit * (*text->at++ - '0');
    return true;
}

static bool read_offset(struct ca_text zone, int32_t *offset)
{
    *offset = 0;
    if (ca_is_word(zone, "Z|UTC|GMT"))
        return true;
    ca_skip_prefix(&zone, "UTC");
    struct scanner text = {zone.ptr, zone.ptr + zone.len};
    int hours, minutes = 0;
    if (!take_mark(&text, "+-") || !take_number(&text, 2, 0, 14, &hours))
        return false;
    if ((take_mark(&text, ":") || text.at < text.end) && !take_number(&text, 2, 0, 59, &minutes))
        return false;
    *offset = (zone.ptr[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
    return text.at == text.end;
}

/* glibc locks its time zone too, but where ThreadSanitizer cannot see it. */
static pthread_mutex_t zone_lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t to_epoch(time_t (*convert)(struct tm *), struct tm *date)
{
    pthread_mutex_lock(&zone_lock);
    int64_t seconds = convert(date);
    pthread_mutex_unlock(&zone_lock);
    return seconds;
}

/* When the clocks go back an hour comes twice; a log only moves forward. */
static int64_t local_to_epoch(const struct tm *date, int64_t before)
{
    struct tm summer = *date, winter = *date;
    summer.tm_isdst = 1;
    winter.tm_isdst = 0;
    int64_t first = to_epoch(mktime, &summer), second = to_epoch(mktime, &winter);
    bool is_summer = summer.tm_hour == date->tm_hour && summer.tm_min == date->tm_min;
    bool is_winter = winter.tm_hour == date->tm_hour && winter.tm_min == date->tm_min;
    return is_summer && !(is_winter && first < before) ? first : second;
}

static int64_t epoch_minute(struct ca_log_clock *clock, struct tm *date)
{
    int64_t days = ((int64_t)date->tm_year * 12 + date->tm_mon) * 32 + date->tm_mday;
    int64_t minute = (days * 24 + date->tm_hour) * 60 + date->tm_min;
    if (minute != clock->local_minute)
        clock->epoch_minute = clock->hints->has_offset
                                  ? to_epoch(timegm, date) - clock->hints->offset_s
                                  : local_to_epoch(date, clock->epoch_minute);
    clock->local_minute = minute;
    return clock->epoch_minute;
}

static ca_ns read_epoch_seconds(struct ca_text text)
{
    static const ca_ns earliest = 1000000000 * SECOND, latest = 7000000000 * SECOND;
    ca_ns time;
    return ca_parse_scaled(text, 9, &time) && time >= earliest && time < latest ? time : CA_NULL64;
}

ca_ns ca_read_time(struct ca_log_clock *clock, struct ca_text text)
{
    if (!text.len)
        return CA_NULL64;
    struct scanner rest = {text.ptr, text.ptr + text.len};
    struct tm date = {0};
    ca_ns within;
    int32_t offset;
    if (!take_date(&rest, &date) || !take_mark(&rest, " T\t"))
        return read_epoch_seconds(text);
    while (take_mark(&rest, " \t")) {
    }
    if (!take_clock(&rest, &date, &within))
        return CA_NULL64;
    if (rest.at == rest.end)
        return epoch_minute(clock, &date) * SECOND + within;
    if (!read_offset(ca_trim((struct ca_text){rest.at, (size_t)(rest.end - rest.at)}), &offset))
        return CA_NULL64;
    return (to_epoch(timegm, &date) - offset) * SECOND + within;
}

ca_ns ca_read_time_of_day(struct ca_text text)
{
    struct scanner rest = {text.ptr, text.ptr + text.len};
    struct tm date;
    ca_ns within;
    if (!take_clock(&rest, &date, &within) || rest.at != rest.end)
        return CA_NULL64;
    return SECOND * 60 * (date.tm_hour * 60 + date.tm_min) + within;
}

ca_ns ca_read_time_line(struct ca_log_clock *clock, struct ca_text line)
{
    line = ca_trim(line);
    if (!line.len || ca_is_digit(line.ptr[0]))
        return ca_read_time(clock, line);
    struct tm date = {0};
    const char *zone = strptime(line.ptr, "%a %b %d %H:%M:%S ", &date);
    const char *year = zone ? strchr(zone, ' ') : NULL;
    if (!year || !strptime(year, " %Y", &date) || date.tm_year > LAST_YEAR - 1900 ||
        date.tm_year < FIRST_YEAR - 1900)
        return CA_NULL64;
    /* An abbreviation such as CST stands for several zones, so the log's zone is used for those. */
    int32_t offset;
    if (read_offset((struct ca_text){zone, (size_t)(year - zone)}, &offset))
        return (to_epoch(timegm, &date) - offset) * SECOND;
    int second = date.tm_sec;
    date.tm_sec = 0;
    return (epoch_minute(clock, &date) + second) * SECOND;
}

ca_ns ca_cell_time(struct ca_log_reader *reader, struct ca_text cell)
{
    ca_ns time = ca_read_time(&reader->clock, cell);
    if (!CA_KNOWN(time) && cell.len)
        ca_add_issue(reader->issues, reader->path, "bad_times", 1,
                     "line %zu: \"%.*s\" is not a time like 2026/07/14 08:12:53, with the year "
                     "first; such rows are kept without one",
                     reader->line, (int)CA_MIN(cell.len, 40), cell.ptr);
    return time;
}

ca_ns ca_telemetry_time(const struct ca_telemetry_hints *hints, const char *text)
{
    return ca_read_time(&(struct ca_log_clock){hints}, ca_trim(ca_text_of(text)));
}

bool ca_set_telemetry_zone(struct ca_telemetry_hints *hints, const char *zone)
{
    hints->has_offset = read_offset(ca_text_of(zone), &hints->offset_s);
    if (hints->has_offset)
        return true;
    /* The C library takes a name that it does not know for UTC, in silence. */
    char path[512];
    snprintf(path, sizeof path, "%s/%s", ca_or(getenv("TZDIR"), "/usr/share/zoneinfo"), zone);
    if (ca_file_size(path) <= 0 || setenv("TZ", zone, 1))
        return false;
    tzset();
    return true;
}

ca_ns ca_local_midnight(const struct ca_log_clock *clock, ca_ns time)
{
    enum { DAY = 86400 };
    time_t seconds = time / SECOND;
    struct tm local = {.tm_gmtoff = clock->hints->offset_s};
    if (!clock->hints->has_offset) {
        pthread_mutex_lock(&zone_lock);
        localtime_r(&seconds, &local);
        pthread_mutex_unlock(&zone_lock);
    }
    return (seconds - (seconds + local.tm_gmtoff) % DAY) * SECOND;
}
