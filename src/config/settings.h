/* What a connection's smm.config.txt says. */
#pragma once

#include "config/hours.h"
#include "config/timetable.h"
#include "source/source.h"
#include "transform/treatment.h"
#include "util/stamp.h"

#define SETTINGS_NAME "smm.config.txt"

/* `settle_time` when the key is absent: the default then depends on the file. */
#define SETTLE_TIME_UNSET (-1)

#define TRACE_NAME "smm.trace.txt"

typedef enum {
    TRACE_OFF,
    TRACE_LOW,
    TRACE_MEDIUM,
    TRACE_HIGH,
} TraceLevel;

/* Never changed once loaded, so threads can share it. */
typedef struct {
    /* Sentences that start with "smm.config.txt:LINE: " and hold no secret. Nothing may be sent
     * while there is a fault. */
    GPtrArray *faults;
    GPtrArray *warnings;

    /* Copies of those warnings that are about a line which looks like a key but is none. They do
     * not stop sending, but they fail `smm check`. */
    GPtrArray *unknown_keys;

    /* Usable even beside faults, so that files are still backed up: defaults fill the gaps. */
    char *label;
    char *shown_url;      /* safe for the log */
    const Format *format; /* NULL only if the file cannot be read or `Format` is faulty */
    char *charset;
    size_t max_message_size;
    int64_t settle_time;
    GArray *retry_schedule; /* of int64_t, never empty; the last step repeats */
    unsigned concurrency;
    int64_t send_interval; /* from `Rate Limit`; 0 for none */
    Hours hours;
    int64_t keep; /* 0 for ever */
    TraceLevel trace;

    Access calls; /* the keys of a listener, if they are for the Type and not for the Source */
    SourceOptions receiving;
    Timetable timetable;      /* `Schedule`, for a source that polls */
    int64_t duplicate_window; /* 0 for none */
    uint64_t max_waiting;     /* 0 for no limit */

    Treatment treatment;
    GPtrArray *destinations; /* of Destination; at least one unless there is a fault */

    GPtrArray *identities; /* owns those of the destinations, which may share one */
    GPtrArray *inputs;     /* the files this was made from, for settings_outdated() */
} Settings;

/* Reads the config of `folder`, an absolute path. Never NULL: trouble is listed in `faults`. */
Settings *settings_load(const char *folder);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

/* Whether requests are for another program to take. */
bool settings_make_an_inbox(const Settings *settings);

/* The keys of its listener, be that the Source or the Type. The address is empty if it has none. */
const Access *settings_port(const Settings *settings);

/* Whether the config, or a file that it names, has changed, come or gone. A stat for each. */
bool settings_outdated(const Settings *settings);

/* Microseconds since the latest change to any of those files, as they were when read; 0 if a
 * process had one open for writing. Settings that are too young may be half saved. */
int64_t settings_age(const Settings *settings);
