/* The key table: every key of smm.config.txt, how its value is read and where it goes. */
#pragma once

#include "config/settings.h"
#include "config/trust.h"

typedef struct Block Block;

/* One block, as it is being read. */
typedef struct {
    Settings *settings;
    Destination *destination;
    Trust trust;
    const Block *block;

    /* NULL if unset or at fault. */
    char *key_store_password;
    GBytes *certificate;
    GBytes *key;
} Sketch;

typedef enum {
    KEY_OF_DESTINATION = 1 << 0, /* `offset` is into a Destination */
    KEY_OF_FOLDER = 1 << 1,      /* `offset` is into Settings; first block only */
    KEY_OF_SKETCH = 1 << 2,      /* `offset` is into the Sketch */
    KEY_LIST = 1 << 3,           /* a header for + lines; the parser gets each item */
    KEY_NAMED = 1 << 4,          /* a name follows the key, and the colon may be missing */
    KEY_TAKES_EMPTY = 1 << 5,    /* for any other key, an empty value is as good as none */
    KEY_SECRET = 1 << 6,         /* has a second form, "NAME File" */
    KEY_ALWAYS_CHECKED = 1 << 7, /* even in a block that is not used, as by the Java SMM */
    KEY_FIRST_WINS = 1 << 8,     /* a folder's key that the Java SMM lets later blocks repeat */
    KEY_FORGIVING = 1 << 9,      /* a wrong value is ignored, as by the Java SMM, with a warning */
    KEY_NEEDS_SOURCE = 1 << 10,
} KeyFlags;

typedef struct Key Key;
struct Key {
    const char *name;

    /* Stores the value in `field`, or gives a predicate to follow the name. NULL ignores it. */
    bool (*parse)(Sketch *sketch, Span value, void *field, GError **error);
    KeyFlags flags;
    size_t offset;
    const char *fallback; /* the default, as a person would write it */
    const Key *file_for;  /* set in a "NAME File" form: the key whose value is in the file */
};

/* The rows in turn, "NAME File" forms included; NULL past the last. */
const Key *key_at(size_t index);
const char *key_name_at(size_t index);

/* In any case and spacing; NULL if there is none. */
const Key *key_find(Span name);

/* The key itself, or for a "NAME File" form, the key whose value is in the file. */
static inline const Key *key_plain(const Key *key)
{
    return key->file_for ? key->file_for : key;
}

/* For the Destination or Settings that `flag` says `owner` is: makes the string of each key empty.
 * What was there is wiped and freed, since even a URL or a proxy can hold a password. */
void keys_unset_strings(KeyFlags flag, void *owner);

bool key_apply(const Key *key, Sketch *sketch, Span value, GError **error);
