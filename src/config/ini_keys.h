/* The keys of smm.ini, and how the value of each gets into an Ini. */
#pragma once

#include "config/ini.h"

enum {
    INI_KEY_COUNT = 29,
};

/* Two WordLists over the keys. No name is in two sections. */
const char *ini_key_section(size_t key);
const char *ini_key_name(size_t key);

/* Call once for each key; "" gives the default. Relative paths start from `folder`. Errors are
 * predicates. */
bool ini_key_set(Ini *ini, size_t key, const char *text, const char *folder, GError **error);
void ini_key_clear(Ini *ini, size_t key);

/* Whether the keys make sense together. `exposed` is whether others can change the file. */
bool ini_keys_agree(const Ini *ini, bool exposed, GError **error);
