/* Settings in a few words, for the log, status and checks. No secret is in them. */
#pragma once

#include "config/settings.h"

/* Such as "listens for MLLP on 127.0.0.1:2575"; NULL if there is no source. */
char *outline_source(const Settings *settings);

/* Where messages come from, if there is a source, and where they go. */
char *outline_way(const Settings *settings);

/* As validity_warning(), for the certificate of its listener. */
char *outline_server_warning(const Settings *settings);
