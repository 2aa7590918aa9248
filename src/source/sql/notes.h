/* The bookmarks of `Source: SQL`, and changes to them that wait to be stored together.
 * doc/spool.md lists their kinds. */
#pragma once

#include "source/door.h"
#include "util/arena.h"

/* Starts zeroed. */
typedef struct {
    GArray *bookmarks;
    Arena arena;
} Notes;

void notes_clear(Notes *notes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notes, notes_clear)

/* With an empty `rest`, it is the prefix of all of that kind and table. */
char *note_key(const char *kind, const char *table, const char *rest);

/* Copies both. An empty value forgets the key. */
void notes_set(Notes *notes, const char *key, Span value);
bool notes_forget_all(Notes *notes, Door *door, const char *prefix, GError **error) MUST_CHECK;

/* Stores and clears them. `consignment` may be NULL. */
bool notes_store(Notes *notes, Door *door, const Consignment *consignment, GError **error)
    MUST_CHECK;

/* As the tray's calls. Like all errors here, theirs have a Verdict for a code. */
bool note_read(Door *door, const char *key, GString *value, GError **error) MUST_CHECK;
bool notes_visit(Door *door, const char *prefix, const char *after, BookmarkVisitor visit,
                 void *data, GError **error) MUST_CHECK;

/* Makes a failure of the tray "try later", and returns false. */
bool tray_trouble(GError **error);
