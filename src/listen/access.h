/* Where a folder listens, and who may send to it. */
#pragma once

#include "util/error.h"

/* No string is NULL; unset ones are empty. */
typedef struct {
    char *address; /* `Listen` */
    char *user_id;
    char *password;
} Access;
