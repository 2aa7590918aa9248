#include "util/descriptors.h"

#include <glib.h>
#include <sys/resource.h>

enum {
    WANTED = 1024 * 1024,
    SHARES = 16,
};

static unsigned available = 1024;

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    struct rlimit raised = {MIN(limit.rlim_max, WANTED), limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    available = (unsigned)MIN(limit.rlim_cur, WANTED);
}

unsigned descriptors_in(DescriptorShare share)
{
    return available * share / SHARES;
}
