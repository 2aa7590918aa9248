/* Plans messages ahead on spare cores, for folders whose schemas and stylesheets make that
 * the slowest step. One thread at a time. */
#pragma once

#include "config/settings.h"
#include "spool/records.h"
#include "transform/plan.h"

/* A step through the waiting jobs. */
typedef struct {
    Job *job;
    Message *message; /* NULL once it is planned, and if the job has none */
    GArray *copies;   /* of Copy; NULL if the job has no message */
    uint64_t ordinal;
    bool ends_job;
} Extract;

void extract_plan(Extract *extract, const Settings *settings);
void extract_clear(Extract *extract);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Extract, extract_clear)

typedef struct Planner Planner;

/* NULL if there is nothing to gain. */
Planner *planner_new(const Settings *settings);
void planner_free(Planner *planner);

bool planner_has_room(const Planner *planner);

/* Takes it over. */
void planner_add(Planner *planner, Extract extract);

/* The oldest, planned; a zeroed one if there is none. */
Extract planner_take(Planner *planner);
