#include "base/machine.h"
#include "unit.h"

TEST(more_processes_than_cores_get_one_each)
{
    assert_int_equal(ca_available_cores(1 << 20), 1);
}

RUN(CASE(more_processes_than_cores_get_one_each))
