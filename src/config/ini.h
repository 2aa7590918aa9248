/* smm.ini: the settings that belong to no connection. Paths are absolute, and a text that is not
 * given is NULL. Lists end with NULL, and may be empty. */
#pragma once

#include "util/error.h"

typedef struct {
    char *listen; /* as typed; NULL for no web page */
    char *token_file;
    char *certificate;
    char *key;
    char **hosts; /* further names to accept in a Host header */
} WebSettings;

typedef struct {
    char **roots;
    WebSettings web;
} Ini;

/* Errors name the file, and the line where there is one. Call from one thread at a time. */
Ini *ini_load(const char *path, GError **error);
void ini_free(Ini *ini);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ini, ini_free)
