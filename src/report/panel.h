/* Readings laid out for the operator: a panel for each topic, with a row for each subject and a
 * column for each name, all in the order in which they were first set. Strings are interned. */
#pragma once

#include "util/readings.h"

enum {
    PANEL_MOST_COLUMNS = 16,
    PANEL_NO_VALUE = -1,
};

typedef struct {
    const char *name;
    ReadingKind kind;
} PanelColumn;

typedef struct {
    const char *subject;
    int64_t values[PANEL_MOST_COLUMNS]; /* or PANEL_NO_VALUE */
} PanelRow;

typedef struct {
    const char *topic;
    PanelColumn columns[PANEL_MOST_COLUMNS];
    unsigned column_count;
    GArray *rows; /* of PanelRow */
} Panel;

/* Of Panel, from what readings_file_read() gives. */
GArray *panels_of(const GArray *readings);
