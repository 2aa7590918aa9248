/* Making hits, for those who implement trace.h. */
#pragma once

#include "config/settings.h"
#include "report/chronicle.h"
#include "report/trace.h"
#include "spool/history.h"

typedef struct Whereabouts {
    bool is_known; /* not in the lines of early versions */
    Place place;   /* of the original */
    char *name;    /* NULL if it is the hit's file, as the history spells it */
    Position position;
    char *charset; /* or NULL */
    Extent sent;
    Extent reply;
} Whereabouts;

/* The caller fills in all its texts. */
Hit *hit_new(const char *connection);

/* An empty list that owns its hits. */
GPtrArray *hits_new(void);

/* `target` is as the hit's connection calls it. */
void hit_add_handover(Hit *hit, const char *target, uint64_t number);

/* For a copy of which no more is known than this. */
Hit *hit_of_handover(Handover handover, Fate fate, int64_t time, const char *reason);

/* NULL if the line is damaged. */
Hit *hit_from_line(const char *connection, const HistoryLine *line);

/* The message as a transcript has it, or NULL. `folder` and `settings` are of its connection. */
char *hit_read_message(const Hit *hit, Folder *folder, const Settings *settings, bool *is_original);
