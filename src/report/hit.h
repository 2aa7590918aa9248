/* Making hits, for those who implement trace.h. */
#pragma once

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

/* NULL if the line is damaged. */
Hit *hit_from_line(const char *connection, const HistoryLine *line);

/* The message as a transcript has it, or NULL. `folder` is the hit's connection. */
char *hit_read_message(const Hit *hit, Folder *folder, bool *is_original);
