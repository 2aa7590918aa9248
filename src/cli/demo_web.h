/* smm demo --web: a daemon with the web page, and made-up clinics that keep it busy. */
#pragma once

#include "util/error.h"

/* Works in `folder`, which is empty, until SIGTERM or SIGINT. */
MUST_CHECK bool demo_web_perform(const char *folder, GError **error);
