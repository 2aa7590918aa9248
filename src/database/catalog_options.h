/* The keys Table, Key, Site Column and Sending Site. */
#pragma once

/* As the config has them. No string is NULL. */
typedef struct {
    char *tables;
    char *key;
    char *site_column;
    char *site;
} CatalogOptions;
