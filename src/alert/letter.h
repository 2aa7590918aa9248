/* One message with all that a channel has yet to hear, however many connections it is about.
 * It shares nothing with the dossiers, so another thread may send it. */
#pragma once

#include "alert/dossier.h"

typedef struct {
    bool is_test;
    GString *subject; /* one short line of UTF-8 */
    GString *text;    /* UTF-8 with LF; names only the first connections */
    GString *json;    /* names them all */
    GPtrArray *named; /* the paths of the reachable connections that `text` names */
} Letter;

/* What is owed to the channel with this bit; NULL if nothing is. */
Letter *letter_new(const GPtrArray *dossiers, unsigned channel);
Letter *letter_new_test(void);
void letter_free(Letter *letter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Letter, letter_free)
