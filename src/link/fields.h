/* The numbers and strings of which the link's frames are made. See doc/link.md. */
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
void get_bytes(Fields *fields, void *bytes, size_t length);

static inline bool fields_remain(const Fields *fields)
{
    return !fields->is_faulty && fields->rest.length > 0;
}

static inline bool fields_ended_well(const Fields *fields)
{
    return !fields->is_faulty && fields->rest.length == 0;
}
