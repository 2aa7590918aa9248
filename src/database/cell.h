/* One value of a column, in a form that is the same for every database. */
#pragma once

#include "util/arena.h"

#include <stdint.h>

typedef enum {
    CELL_NULL,
    CELL_TEXT,   /* dates and times too, as ISO 8601; NaN and Infinity; and any type unknown here */
    CELL_NUMBER, /* spelt as in JSON, with every digit */
    CELL_BOOLEAN, /* "true" or "false" */
    CELL_BLOB,
} CellKind;

typedef struct {
    CellKind kind;
    Span bytes;
} Cell;

/* NULL gives CELL_NULL. */
static inline Cell cell_of_text(const char *text)
{
    return (Cell){text ? CELL_TEXT : CELL_NULL, span_of(text)};
}

Cell cell_of_integer(int64_t number, Arena *arena);

/* 0 unless it starts with a whole number. */
int64_t cell_integer(Cell cell);
