/* The numbers (unsigned LEB128) and counted strings of which the journal's records and the link's
 * frames are made. Both are fixed formats: see doc/spool.md and doc/link.md. */
#pragma once

#include "util/text.h"

#include <stdint.h>

void put_number(GString *out, uint64_t number);
void put_string(GString *out, Span string);

/* Starts as {.rest = ...}. Past a fault, every field is zero or empty. */
typedef struct {
    Span rest;
    bool is_faulty;
} Fields;

uint64_t get_number(Fields *fields);
Span get_string(Fields *fields);

/* A copy of the next string; NULL if that is empty. */
GString *get_optional_string(Fields *fields);

/* For a field whose length is known. */
Span get_span(Fields *fields, uint64_t length);
void get_bytes(Fields *fields, void *bytes, size_t length);

static inline bool fields_remain(const Fields *fields)
{
    return !fields->is_faulty && fields->rest.length > 0;
}

static inline bool fields_ended_well(const Fields *fields)
{
    return !fields->is_faulty && fields->rest.length == 0;
}
