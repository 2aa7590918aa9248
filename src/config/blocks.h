/* The line syntax of smm.config.txt: blocks, keys and lists. Values are not examined here. */
#pragma once

#include "config/keys.h"

/* A key with its value, or one item of a list. */
typedef struct {
    const Key *key;
    unsigned line;
    Span value;
} Entry;

struct Block {
    unsigned line;   /* of its header, or of its first key */
    GArray *entries; /* of Entry; of a repeated key, only the last */
    GArray *items;   /* of Entry: those of all its lists, in order */
    bool recased;    /* its header is in another letter case, so to the Java SMM it was a comment */
};

/* The blocks that have a key, which point into `text`. Adds to the findings in `settings`. */
GPtrArray *blocks_parse(const char *text, Settings *settings);

/* The entry for the key of that name, or else for its "NAME File" form. NULL if they are absent or
 * empty. */
const Entry *block_get(const Block *block, const char *name);

/* Whether the block has a line for that very key, even an empty one. */
bool block_mentions(const Block *block, const char *name);

/* The key that a block lacks to be complete, or NULL. */
const char *block_missing_key(const Block *block);
