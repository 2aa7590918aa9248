/* The dose groups of a message: an RXA with its ORC and the segments that follow it. */
#pragma once

#include "transform/editor.h"

typedef enum {
    DOSE_OTHER = 0,
    DOSE_ADMINISTERED = 1 << 0,
    DOSE_HISTORICAL = 1 << 1,
    DOSE_REFUSAL = 1 << 2,
    DOSE_NOT_GIVEN = 1 << 3,
} DoseKind;

/* Starts zeroed. */
typedef struct {
    Range range;
    Span rxa; /* empty if it has none */
} DoseGroup;

/* Moves on to the next group. The group that it leaves may have been changed or removed. */
bool dose_group_next(const Editor *editor, DoseGroup *group);

DoseKind dose_kind(const Editor *editor, Span rxa);
