/* The web page of `smm run`. */
#pragma once

#include "web/server.h"

#define ALREADY_SERVED "another smm is already serving these folders"

/* Sets `*server`, unless the settings ask for none. Returns 0, or else the exit status. */
int run_web_start(const WebSettings *settings, const char *const *roots, WebServer **server);

/* Adds to `report` what would keep the page from working, and returns whether all is well. */
bool run_web_check(const WebSettings *settings, GString *report);
