/* Prints what the demo's folder holds. Nothing here knows what smm did but from its files. */
#pragma once

#include "util/error.h"

typedef struct {
    unsigned accepted;
    unsigned rejected;
    unsigned doses_found; /* in the answers to queries */
} Tally;

/* The files in request/, with the number of messages in each. */
MUST_CHECK bool demo_show_requests(const char *folder, GError **error);

/* What became of each message of the samples. Fails if one was not sent or has no reply. */
MUST_CHECK bool demo_show_outcomes(const char *folder, Tally *tally, GError **error);

MUST_CHECK bool demo_show_listing(const char *folder, GError **error);
