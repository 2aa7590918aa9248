/* `Routes`: which folders a message goes to. */
#pragma once

#include "transport/transport.h"

typedef struct Routes Routes;

Routes *routes_new(void);
void routes_free(Routes *routes);

/* Takes "CONDITION -> FOLDER, FOLDER" apart. Returns the folders, without `drop`; or NULL, with a
 * predicate. `condition` may be NULL. */
GPtrArray *route_split(Span line, Span *condition, GError **error);

/* The one Target for that real path. The first call for it gives its name and format. */
const Target *routes_target(Routes *routes, const char *name, const char *path,
                            const Format *format);

/* Adds a line. A path in its condition must be one of `format`, or if that is NULL, of any. The
 * error is a predicate. */
bool routes_add(Routes *routes, unsigned line, Span condition, const Format *format,
                GPtrArray *targets, GError **error);

/* Whether any condition looks at a message. `routes` may be NULL. */
bool routes_read_messages(const Routes *routes);

/* Whether a folder of one format can read a message of another. */
bool format_takes(const Format *folder, const Format *message);

/* The targets of every line that matches, each once: none for `drop`. NULL, with a reason that
 * holds no content, if the message must be rejected. Any thread may call this. */
GPtrArray *routes_match(const Routes *routes, Message *message, GError **error);
