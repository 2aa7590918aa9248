#include "unit.h"

#include "daemon/hints.h"

static unsigned happen(Arrivals *arrivals, WatchKind kind, uint32_t mask, const char *name)
{
    return hints_for_connection(&(WatchEvent){.kind = kind, .mask = mask, .name = name}, arrivals);
}

TEST(the_life_of_a_request_file)
{
    static const struct {
        uint32_t mask;
        Arrival arrival;
        unsigned nudges;
    } steps[] = {
        {IN_CREATE, ARRIVAL_UNKNOWN, NUDGE_REQUESTS},
        {IN_MODIFY, ARRIVAL_WRITING, NUDGE_REQUESTS},
        {IN_MODIFY, ARRIVAL_WRITING, 0},
        {IN_ATTRIB, ARRIVAL_WRITING, NUDGE_REQUESTS},
        {IN_CLOSE_WRITE, ARRIVAL_UNKNOWN, NUDGE_REQUESTS},
        {IN_MOVED_TO, ARRIVAL_RENAMED_IN, NUDGE_REQUESTS},
        {IN_CLOSE_WRITE, ARRIVAL_RENAMED_IN, NUDGE_REQUESTS},
        {IN_MOVED_FROM, ARRIVAL_UNKNOWN, 0},
        {IN_DELETE, ARRIVAL_UNKNOWN, 0},
    };
    Arrivals *arrivals = arrivals_new();
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        ck_assert_uint_eq(happen(arrivals, WATCH_REQUESTS, steps[i].mask, "a"), steps[i].nudges);
        ck_assert_int_eq(arrivals_look_up(arrivals, "a"), steps[i].arrival);
    }
    arrivals_free(arrivals);
}

TEST(smm_does_not_wake_itself)
{
    ck_assert_uint_eq(happen(NULL, WATCH_REQUESTS, IN_CREATE | IN_ISDIR, ".work"), 0);
    ck_assert_uint_eq(happen(NULL, WATCH_FOLDER, IN_MOVED_TO, "smm-is-waiting"), 0);
    ck_assert_uint_eq(happen(NULL, WATCH_FOLDER, IN_CLOSE_WRITE, "smm.log.txt"), 0);
    ck_assert_uint_eq(happen(NULL, WATCH_FOLDER, IN_CLOSE_WRITE, "smm.lock"), 0);
    ck_assert_uint_eq(happen(NULL, WATCH_FOLDER, IN_ATTRIB, "smm.config.txt"), NUDGE_SETTINGS);
    ck_assert_uint_eq(happen(NULL, WATCH_FOLDER, IN_CREATE | IN_ISDIR, "request"), NUDGE_SCAN);
}
