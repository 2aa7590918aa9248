/* Whether a file in request/ is whole, and may be taken in. */
#pragma once

#include "spool/arrivals.h"
#include "spool/intake.h"

typedef struct {
    const Format *format;
    ReadOptions reading;
    int64_t settle_time; /* negative for the default, which depends on the file */
} IntakeRules;

typedef enum {
    READINESS_READY,
    READINESS_NOT_YET,
    READINESS_HELD,
} ReadinessKind;

typedef struct {
    ReadinessKind kind;
    int64_t look_again_at; /* on the monotonic clock, or NEVER */
    bool holds_back;       /* later names must wait too */
    char *reason;          /* why it is held; the caller frees it */
    bool reason_lasts;     /* for as long as the file does not change */
} Readiness;

/* What has been seen of files that were not ready. Starts zeroed, but for `arrivals`. */
typedef struct {
    Arrivals *arrivals;
    GHashTable *sightings;
} Lookout;

/* Why a file is held without even being opened, or NULL. */
const char *readiness_objection(const char *name, const Stamp *stamp);

Readiness readiness_of(Lookout *lookout, const Request *request, bool local,
                       const IntakeRules *rules);

/* Once a file is taken in, the next of its name starts afresh. */
void lookout_forget_file(Lookout *lookout, const char *name);
void lookout_forget(Lookout *lookout);
