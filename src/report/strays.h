/* Messages that were put beside request/ instead of in it, where nothing would ever send them. */
#pragma once

#include <glib.h>

/* `name` is an entry of the connection folder; `reason` also says what to do. */
typedef void StrayVisitor(void *context, const char *name, const char *reason);

/* Goes by names alone: a file such as a.hl7, or a folder such as Request/ with something in it.
 * Other endings are left alone, since a password or a stylesheet's table may have them. */
void strays_visit(int folder, StrayVisitor *visit, void *context);
