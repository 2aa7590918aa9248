/* The names of the files that smm makes from a request's name. */
#pragma once

#include "tray/request_name.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char text[NAME_MAX + 1];
} Name;

typedef enum {
    NAMING_OUTPUT,        /* a.hl7, a(2).hl7 */
    NAMING_REJECTED,      /* a.rejected.hl7, a(2).rejected.hl7 */
    NAMING_REJECTED_BARE, /* the same, with room for ".reason" after it */
} Naming;

/* A name that would be too long is shortened with a hash. */
Name name_numbered(const char *request, Naming naming, uint64_t number);

/* A number past `used` whose name is in none of the folders: the next, if those in use have no gap.
 */
uint64_t name_free_number(const char *request, Naming naming, uint64_t used, const int *folders,
                          size_t count);

/* a.hl7-m00001 */
Name name_of_work_file(const char *output, uint64_t ordinal);
bool name_is_work_file(const char *name);
