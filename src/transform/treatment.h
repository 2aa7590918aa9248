/* What a folder does to each message, whatever its destination. */
#pragma once

#include "util/text.h"

/* A member is NULL if its key is absent. Never changed once loaded, so threads can share it. */
typedef struct {
    char *key_path;                     /* `Ordering Key` */
    char *(*default_key)(Span message); /* without it; gives NULL if it knows of none */
    struct Schemas *schemas;
    struct Stylesheet *stylesheet;
    struct Routes *routes;
    struct Shelf *shelf; /* the stylesheet's files */
} Treatment;
