#include "source/sql/notes.h"

void notes_clear(Notes *notes)
{
    g_clear_pointer(&notes->bookmarks, g_array_unref);
    arena_clear(&notes->arena);
}

char *note_key(const char *kind, const char *table, const char *rest)
{
    return g_strconcat("sql ", kind, " ", table, "\n", rest, NULL);
}

void notes_set(Notes *notes, const char *key, Span value)
{
    if (!notes->bookmarks)
        notes->bookmarks = g_array_new(false, false, sizeof(Bookmark));
    Bookmark bookmark = {arena_span(&notes->arena, span_of(key)), arena_span(&notes->arena, value),
                         0};
    g_array_append_val(notes->bookmarks, bookmark);
}

static bool forget(void *notes, Span key, G_GNUC_UNUSED Span value)
{
    g_autofree char *name = span_dup(key);
    notes_set(notes, name, span_of(""));
    return true;
}

bool notes_forget_all(Notes *notes, Door *door, const char *prefix, GError **error)
{
    return notes_visit(door, prefix, NULL, forget, notes, error);
}

bool tray_trouble(GError **error)
{
    if (error)
        (*error)->code = VERDICT_TRY_LATER;
    return false;
}

bool notes_store(Notes *notes, Door *door, const Consignment *consignment, GError **error)
{
    const GArray *all = notes->bookmarks;
    bool stored =
        (!all && !consignment) ||
        door_store(door, consignment, consignment != NULL,
                   all ? (const Bookmark *)(void *)all->data : NULL, all ? all->len : 0, error);
    notes_clear(notes);
    return stored || tray_trouble(error);
}

bool note_read(Door *door, const char *key, GString *value, GError **error)
{
    return door_read_bookmark(door, span_of(key), value, error) || tray_trouble(error);
}

bool notes_visit(Door *door, const char *prefix, const char *after, BookmarkVisitor visit,
                 void *data, GError **error)
{
    return tray_visit_bookmarks(door_tray(door), span_of(prefix), span_of(after), visit, data,
                                error) ||
           tray_trouble(error);
}
