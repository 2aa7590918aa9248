/* The key table: every key of smm.config.txt, how its value is read and where it goes. */
#pragma once

#include "config/settings.h"
#include "config/trust.h"

/* Settings that are being filled in. */
typedef struct {
    Settings *settings;
    Destination *destination;
    Trust trust;
} Draft;

typedef enum {
    KEY_OF_DESTINATION = 1 << 0, /* `offset` is into a Destination */
    KEY_OF_FOLDER = 1 << 1,      /* `offset` is into Settings; first block only */
    KEY_LIST = 1 << 2,           /* a header for + lines; the parser gets each item */
    KEY_NAMED = 1 << 3,          /* a name follows the key, and the colon may be missing */
    KEY_NOT_EMPTY = 1 << 4,      /* for any other key, an empty value is as good as none */
} KeyFlags;

typedef struct {
    const char *name;

    /* Stores the value in `field`, or gives a predicate to follow the name. NULL ignores it. */
    bool (*parse)(Draft *draft, Span value, void *field, GError **error);
    KeyFlags flags;
    size_t offset;
    const char *fallback; /* the default, as a person would write it */
} Key;

/* The rows in turn; NULL past the last. */
const Key *key_at(size_t index);
const char *key_name_at(size_t index);

/* In any case and spacing; NULL if there is none. */
const Key *key_find(Span name);

bool key_apply(const Key *key, Draft *draft, Span value, GError **error);
