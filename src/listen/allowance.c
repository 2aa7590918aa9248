#include "listen/allowance.h"

static size_t in_all;
static const Allowance *favourite;

void allowance_rest(const Allowance *allowance)
{
    if (favourite == allowance)
        favourite = NULL;
}

void allowance_set(Allowance *allowance, size_t held)
{
    if (held < allowance->held)
        allowance_rest(allowance);
    in_all = in_all - allowance->held + held;
    allowance->held = held;
}

bool allowance_may_grow(Allowance *allowance)
{
    if (in_all < ALLOWANCE_IN_ALL || allowance->held < ALLOWANCE_FOR_ANYONE)
        return true;
    if (!favourite)
        favourite = allowance;
    return favourite == allowance;
}
