/* Tells people when trouble begins and when it is over. It only looks on, through a board, so it
 * cannot delay sending. */
#pragma once

#include "config/ini.h"
#include "daemon/supervisor.h"

typedef struct Alerts Alerts;

/* Looks at every interval, on a thread of its own, which calls `notify` when a channel fails.
 * NULL if there is no channel. `settings` must outlive the result. */
Alerts *alerts_start(const AlertSettings *settings, const char *const *roots, Notify notify);

/* Breaks off what is being sent; the next smm sends it. NULL is fine. False if the thread is
 * stuck: the caller must then leave with _exit(). */
bool alerts_stop(Alerts *alerts) MUST_CHECK;

/* Looks once at the folders that no smm is serving, and waits for the channels. */
void alerts_look_once(const AlertSettings *settings, const char *const *roots, Notify notify);

/* Sends a test through each channel, and appends a line on each. False if one failed, or there is
 * none. */
bool alerts_test(const AlertSettings *settings, GString *report);
