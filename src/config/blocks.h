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

/* The first item of the list of that name, or NULL. */
const Entry *block_first_item(const Block *block, const char *name);

/* The line of that key; the block's own if it has no such key, or `name` is NULL. */
unsigned block_line_of(const Block *block, const char *name);

/* The Format that a first block names, or else that of its Source, its Type, or the default. NULL
 * if it names none that there is. */
const Format *block_format(const Block *block);

/* Whether the block has a line for that very key, even an empty one. */
bool block_mentions(const Block *block, const char *name);

/* The key that a block lacks to be complete, or NULL. */
const char *block_missing_key(const Block *block);
