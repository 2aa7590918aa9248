/* The one large message that a sender is partway through. Its pieces are bookmarks in the tray, so
 * they outlast a restart, and go in the deposit that stores the message. */
#pragma once

#include "link/packet.h"
#include "source/door.h"
#include "util/digest.h"

/* Starts zeroed but for the first two. */
typedef struct {
    Door *door;
    const char *sender;

    LinkId id;
    uint64_t size;
    Digest digest;
    uint64_t held;
} Pieces;

/* Resumes this message if it is the one that was begun, and otherwise drops that. */
bool pieces_begin(Pieces *pieces, LinkId id, uint64_t size, Digest digest, GError **error)
    MUST_CHECK;

/* The length that the next must have; 0 if none is due. */
size_t pieces_next_size(const Pieces *pieces);
bool pieces_add(Pieces *pieces, Span piece, GError **error) MUST_CHECK;

/* NULL, having dropped them, unless they make up the message that was announced. */
GString *pieces_join(Pieces *pieces, LinkId id, GError **error);

/* Adds the Bookmarks that drop them. Their keys are kept in `keys`. */
void pieces_forget(Pieces *pieces, GArray *bookmarks, GStringChunk *keys);
