/* The nodes of a broker, as a config lists them. */
#pragma once

#include "util/error.h"

typedef struct {
    char *name;    /* host:port, which is safe to show */
    char *address; /* for a tunnel */
    bool is_secure;
    char *user; /* this and the next are NULL if the URL has none */
    char *password;
    char *virtual_host;
} Node;

/* Of Node, from URLs with commas or blanks between them. Those that failed lately come last. The
 * error is a predicate, and quotes nothing. */
GPtrArray *nodes_parse(const char *urls, GError **error);

/* Notes, for the whole process, that the node of this name has just failed. */
void node_shun(const char *name);
