/* Keeps a connection's settings current, without ever acting on a file that is half saved. */
#pragma once

#include "config/settings.h"

/* Starts zeroed. */
typedef struct {
    Settings *current; /* NULL until the first have settled */
    Settings *next;
    int64_t next_seen_at;
    int64_t reminded_at;
    int64_t due_at; /* when to review again; 0 if there is no need */
} SettingsWatch;

void settings_watch_clear(SettingsWatch *watch);

/* Looks for changes. `at_start` means that smm has just been started, so the files were probably
 * not being saved this very moment. Returns whether `next` is ready to be adopted. */
bool settings_watch_review(SettingsWatch *watch, const char *folder, bool at_start);

/* Frees the current settings. Heads the log, and logs what is wrong with the new ones. */
void settings_watch_adopt(SettingsWatch *watch, Log *log);

/* Once a day, logs a certificate that is about to expire. */
void settings_watch_remind(SettingsWatch *watch, Log *log);
