/* The web page, /metrics and /healthz, served from a thread of their own. */
#pragma once

#include "config/ini.h"

#include <stdint.h>

typedef struct WebServer WebServer;

/* Tries the connection at `path`, adds lines to `report`, and returns whether all is well. */
typedef bool (*ConnectionCheck)(const char *path, bool connect, GString *report);

/* Call supervisor_init() first. If the address is taken, the error's code is EADDRINUSE. */
WebServer *web_start(const WebSettings *settings, const char *const *roots, ConnectionCheck check,
                     GError **error);

/* Whether web_start() would work if the port were free, with a certificate that browsers still
 * take. `listen` must have a port. Writes nothing, and serves no one. */
bool web_check(const WebSettings *settings, GError **error);

/* NULL, or a sentence if its certificate is near its end, or not valid. */
char *web_warning(const WebSettings *settings);

uint16_t web_port(const WebServer *server);

/* Closes the socket, and waits for no disk or registry. False if a thread is still busy with one:
 * the caller must then leave with _exit(). `server` may be NULL. */
bool web_stop(WebServer *server) MUST_CHECK;
