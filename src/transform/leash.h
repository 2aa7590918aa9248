/* Stops a stylesheet that runs away, in steps, depth or memory. */
#pragma once

#include "util/error.h"

#include <libxslt/xsltInternals.h>
#include <stdint.h>

typedef struct {
    xsltTransformContext *context;
    size_t size; /* of the message */
    int64_t memory_left;
    uintptr_t lowest_frame;
    bool out_of_memory;
    bool too_deep;
} Leash;

/* Around the run of `context`, on its thread. */
void leash_put_on(Leash *leash, xsltTransformContext *context, size_t size);
void leash_take_off(void);

/* Fails, with a predicate that gives the limit, if the run met one. `errors` are libxslt's. */
bool leash_check(const Leash *leash, const char *errors, GError **error);
