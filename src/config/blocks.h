/* The line syntax of smm.config.txt: blocks, keys and lists. Values are not examined here. */
#pragma once

#include "config/keys.h"

/* A key with its value, or one item of a list. */
typedef struct {
    const Key *key;
    unsigned line;
    Span value;
} Entry;

typedef struct {
    unsigned line;   /* of its header, or of its first key */
    GArray *entries; /* of Entry; of a repeated key, only the last */
    GArray *items;   /* of Entry: those of all its lists, in order */
} Block;

/* The blocks that have a key, which point into `text`. Adds to both lists of findings. */
GPtrArray *blocks_parse(const char *text, GPtrArray *faults, GPtrArray *warnings);

/* The entry for the key of that name, or NULL if it is absent or empty. */
const Entry *block_get(const Block *block, const char *name);
