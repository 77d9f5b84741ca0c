/* --parallel_mode mpi. */
#include "base/log.h"
#include "cli/command.h"

#include <limits.h>
#include <unistd.h>

const struct ca_option ca_team_options[] = {
    {"parallel_mode", CA_TEXT_OPTION,
     "`mpi` shares the work among the processes of mpirun or srun, in clusteran-mpi; any other "
     "value means this machine alone",
     "MODE", "concurrent"},
    {0},
};

bool ca_start_team(struct ca_session *session)
{
    if (!ca_same_text(ca_arg(&session->args, "parallel_mode"), "mpi"))
        return true;
    if (!ca_team_join(&session->err))
        return false;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    if (ca_is_follower())
        ca_log_as_follower(ca_format(session->arena, "process %d on %s", ca_team.self, host));
    return true;
}
