/* Decides who may ask. There are no cookies: a browser would send them to every port of the host,
 * and along with other sites' requests. The page keeps a session, and presents it as a program
 * presents the token. One thread only. */
#pragma once

#include "config/ini.h"
#include "listen/certificate.h"

typedef struct Guard Guard;

/* `certificate` may be NULL, and has to outlive the guard. */
Guard *guard_new(const char *token, const WebSettings *settings, const Certificate *certificate);
void guard_free(Guard *guard);

/* Whether a Host header, which may be NULL, names this server. Any port will do, for tunnels. */
bool guard_knows_host(const Guard *guard, const char *header);

/* From the headers Host, Origin and Sec-Fetch-Site; the last two may be NULL. */
bool guard_is_cross_site(const char *host, const char *origin, const char *fetch_site);

typedef enum {
    PASS_NONE,
    PASS_WRONG,
    PASS_GUESSED, /* wrong, as too many have been of late */
    PASS_SESSION,
    PASS_TOKEN,
} Pass;

/* `authorization` is that header, or NULL. What is right passes, however many have guessed. */
Pass guard_check(Guard *guard, const char *authorization);

/* Returns the new session's secret. With too many open, the oldest ends. */
char *guard_open_session(Guard *guard);
void guard_close_session(Guard *guard, const char *authorization);
