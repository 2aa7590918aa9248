/* `Stylesheet`: XSLT 1.0 with EXSLT. */
#pragma once

#include "format/format.h"
#include "transform/sandbox.h"

typedef struct Stylesheet Stylesheet;

/* Compiles the file of that name on the shelf, which must outlive it. No result may be over
 * `largest` bytes. The error is a predicate of the key. */
Stylesheet *stylesheet_new(Shelf *shelf, const char *name, size_t largest, GError **error);
void stylesheet_free(Stylesheet *stylesheet);

/* The result, in its own format, perhaps with its tree; that of `message` is dropped. Or NULL: the
 * reason in `error` holds no content, and `*detail`, if it is set, may. Any thread may call this.
 */
Message *stylesheet_apply(const Stylesheet *stylesheet, Message *message, char **detail,
                          GError **error);
