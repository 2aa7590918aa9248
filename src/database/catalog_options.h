/* The keys Table, Key, Site Column, Sending Site and Peer. */
#pragma once

#include <stdint.h>

/* Whether a source passes on the rows of sites that it does not know to be its peer. */
typedef enum {
    RELAY_UNSAID,
    RELAY_YES,
    RELAY_NO,
} Relay;

/* As the config has them. No string is NULL. */
typedef struct {
    char *tables;
    char *key;
    char *site_column;
    char *site;
    char *peer;

    /* Numbers for the places that the folder's rows come from and go to; 0 if unknown. */
    uint32_t comes_from;
    uint32_t goes_to;
} CatalogOptions;
