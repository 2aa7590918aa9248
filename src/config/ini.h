/* smm.ini: the settings that belong to no connection. Paths are absolute, and a text that is not
 * given is NULL. Lists end with NULL, and may be empty. */
#pragma once

#include "util/error.h"

#include <stdint.h>

typedef struct {
    char *listen; /* as typed; NULL for no web page */
    char *token_file;
    char *certificate;
    char *key;
    char **hosts; /* further names to accept in a Host header */
} WebSettings;

/* What an alert can be about, gravest first. */
typedef enum {
    CONDITION_SETUP_PROBLEM,
    CONDITION_OUTAGE,
    CONDITION_LOW_DISK,
    CONDITION_BACKLOG,
    CONDITION_REJECTIONS,
    CONDITION_SILENCE,
    CONDITION_HELD_FILE,
    CONDITION_CERTIFICATE,
    CONDITION_UNCLEAN_START,
    CONDITION_COUNT,
} Condition;

/* Such as "setup-problem"; NULL past the last. */
const char *condition_name(size_t condition);

typedef struct {
    char **mail_to;
    char *mail_from;
    char *mail_server; /* as an smtp:// or smtps:// URL */
    char *mail_user;
    char *mail_password_file;
    char *mail_ca_file;
    bool attach_log;
    char *webhook;
    char *webhook_ca_file;
    char *webhook_proxy;
    char *command;
    char *folder; /* of smm.ini */

    int64_t interval;
    int64_t timeout;
    unsigned ignored; /* a bit for each Condition */
    int64_t outage_after;
    int64_t rejections;
    int64_t rejections_end_after;
    int64_t backlog_age;
    int64_t backlog_size;
    int64_t silence_after; /* 0 if no traffic is expected */
    char **silence_folders;
    int64_t held_after;
    int64_t low_disk; /* 0 to go by what `smm status` calls low */
} AlertSettings;

typedef struct {
    char **roots;
    WebSettings web;
    AlertSettings alerts;
} Ini;

/* Errors name the file, and the line where there is one. Call from one thread at a time. */
Ini *ini_load(const char *path, GError **error);
void ini_free(Ini *ini);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ini, ini_free)
