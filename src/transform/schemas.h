/* `Schema`: XSD files, each chosen by the root element of a message and its namespace. */
#pragma once

#include "format/format.h"
#include "transform/sandbox.h"

typedef struct Schemas Schemas;

Schemas *schemas_new(void);
void schemas_free(Schemas *schemas);

/* Compiles the file of that name on the shelf. The error is a predicate of the key. */
bool schemas_add(Schemas *schemas, Shelf *shelf, const char *name, GError **error);

/* The reason in `error` holds no content; `*detail`, if it is set, may. Any thread may call this.
 */
bool schemas_check(const Schemas *schemas, Message *message, char **detail, GError **error);
