/* Where messages go, and which of them. */
#include "base/log.h"
#include "cli/command.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static FILE *open_log(struct ca_session *session)
{
    session->log_path = getenv("MSPROF_ANALYZE_LOG_FILE");
    if (session->log_path)
        return fopen(session->log_path, "ae");
    char *path = ca_format(session->arena, "%s/clusteran_%lld_XXXXXX.log",
                           ca_or(getenv("TMPDIR"), "/tmp"), (long long)time(NULL));
    session->log_path = path;
    int fd = mkstemps(path, (int)strlen(".log"));
    return fd < 0 ? NULL : fdopen(fd, "w");
}

bool ca_start_logging(struct ca_session *session)
{
    const char *level = getenv("MSPROF_ANALYZE_LOG_LEVEL");
    bool quiet = ca_arg(&session->args, "quiet");
    enum ca_log_level least =
        quiet || ca_same_text(level, "WARNING") ? CA_LOG_WARNING : CA_LOG_NOTE;
    if (ca_same_text(level, "ERROR") || ca_same_text(level, "CRITICAL"))
        least = CA_LOG_ERROR;
    FILE *file = NULL;
    if (ca_arg(&session->args, "agent") || getenv("AGENT_MODE")) {
        file = open_log(session);
        if (!file)
            return ca_fail(&session->err, "cannot write the log %s: %s", session->log_path,
                           strerror(errno));
    }
    ca_log_setup(least, file,
                 !quiet && isatty(STDERR_FILENO) && !ca_same_text(getenv("TERM"), "dumb"));
    return true;
}
