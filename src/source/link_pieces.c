#include "source/link_pieces.h"

#include "util/clock.h"

#include <inttypes.h>

#define KEPT_FOR (30 * DAY)

/* Piece 0 says what the others are of. */
static char *key_of(const Pieces *pieces, uint64_t number)
{
    return g_strdup_printf("piece %" PRIu64 " of %s", number, pieces->sender);
}

static uint64_t count_of(const Pieces *pieces)
{
    return (pieces->held + PIECE_SIZE - 1) / PIECE_SIZE;
}

static bool read_piece(const Pieces *pieces, uint64_t number, GString *value, GError **error)
{
    g_autofree char *key = key_of(pieces, number);
    return door_read_bookmark(pieces->door, span_of(key), value, error);
}

/* What a power cut takes is sent again, so no piece is worth a sync. */
static bool save(const Pieces *pieces, const Bookmark *bookmarks, size_t count, GError **error)
{
    return tray_store(door_tray(pieces->door),
                      (Deposit){.bookmarks = bookmarks, .bookmark_count = count}, error);
}

void pieces_forget(Pieces *pieces, GArray *bookmarks, GStringChunk *keys)
{
    for (uint64_t number = 0; pieces->held > 0 && number <= count_of(pieces); number++) {
        g_autofree char *key = key_of(pieces, number);
        Bookmark bookmark = {.key = span_of(g_string_chunk_insert(keys, key))};
        g_array_append_val(bookmarks, bookmark);
    }
    pieces->held = pieces->size = 0;
}

static bool drop(Pieces *pieces, GError **error)
{
    g_autoptr(GArray) bookmarks = g_array_new(false, false, sizeof(Bookmark));
    g_autoptr(GStringChunk) keys = g_string_chunk_new(BUFSIZ);
    pieces_forget(pieces, bookmarks, keys);
    return bookmarks->len == 0 ||
           save(pieces, &g_array_index(bookmarks, Bookmark, 0), bookmarks->len, error);
}

static bool is_of(const Pieces *pieces, LinkId id, uint64_t size, Digest digest)
{
    return span_equal(span_of_link_id(&id), span_of_link_id(&pieces->id)) && size == pieces->size &&
           span_equal(span_of_digest(&digest), span_of_digest(&pieces->digest));
}

bool pieces_begin(Pieces *pieces, LinkId id, uint64_t size, Digest digest, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    if (!read_piece(pieces, 0, value, error))
        return false;
    Fields fields = {.rest = span_of_string(value)};
    get_bytes(&fields, &pieces->id, sizeof pieces->id);
    get_bytes(&fields, &pieces->digest, sizeof pieces->digest);
    pieces->size = get_number(&fields);
    pieces->held = get_number(&fields);
    if (!is_of(pieces, id, size, digest) && !drop(pieces, error))
        return false;
    pieces->id = id;
    pieces->size = size;
    pieces->digest = digest;
    return true;
}

size_t pieces_next_size(const Pieces *pieces)
{
    return MIN(pieces->size - pieces->held, PIECE_SIZE);
}

bool pieces_add(Pieces *pieces, Span piece, GError **error)
{
    pieces->held += piece.length;
    g_autoptr(GString) state = g_string_new(NULL);
    string_append_span(state, span_of_link_id(&pieces->id));
    string_append_span(state, span_of_digest(&pieces->digest));
    put_number(state, pieces->size);
    put_number(state, pieces->held);
    g_autofree char *state_key = key_of(pieces, 0), *key = key_of(pieces, count_of(pieces));
    Bookmark bookmarks[] = {{span_of(state_key), span_of_string(state), KEPT_FOR},
                            {span_of(key), piece, KEPT_FOR}};
    return save(pieces, bookmarks, G_N_ELEMENTS(bookmarks), error);
}

GString *pieces_join(Pieces *pieces, LinkId id, GError **error)
{
    g_autoptr(GString) whole = g_string_sized_new(pieces->held), piece = g_string_new(NULL);
    for (uint64_t number = 1; number <= count_of(pieces); number++) {
        if (!read_piece(pieces, number, piece, error))
            return NULL;
        string_append_span(whole, span_of_string(piece));
    }
    if (is_of(pieces, id, whole->len, digest_of_one(span_of_string(whole))))
        return g_steal_pointer(&whole);
    if (drop(pieces, error))
        fail(error, "a large message is damaged: its pieces do not match its checksum, so it must "
                    "start again");
    return NULL;
}
