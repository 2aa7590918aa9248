/* The link's frames: their kinds, limits, checksum and compression. See doc/link.md. */
#pragma once

#include "util/error.h"
#include "util/fields.h"

typedef enum {
    /* From either end. */
    FRAME_HELLO = 'H',
    FRAME_REFUSAL = 'R',
    FRAME_PING = '?',
    FRAME_TICK = '.',

    /* From the sender. */
    FRAME_PACKET = 'P',
    FRAME_LARGE = 'L',
    FRAME_PIECE = 'C',
    FRAME_ASK = 'A',
    FRAME_KEPT = 'K',
    FRAME_IDLE = 'I',

    /* From the receiver. */
    FRAME_STORED = 's',
    FRAME_HAVE = 'h',
    FRAME_TOO_BIG = 't',
    FRAME_WAIT = 'w',
    FRAME_OWED = 'a',
    FRAME_OUTCOMES = 'o',
} FrameKind;

/* A set of kinds is a string. */
#define KINDS(...) ((const char[]){__VA_ARGS__, '\0'})

#define PIECE_SIZE ((size_t)64 * 1024)

/* The most that a body may hold, both as it travels and unpacked. */
size_t frame_limit(FrameKind kind);

typedef struct {
    FrameKind kind;
    GString *body; /* as it travelled */
} LinkFrame;

void link_frame_free(LinkFrame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkFrame, link_frame_free)

/* Packs the body if that kind is packed. */
void frame_write(GString *out, FrameKind kind, Span body);

/* For a frame of any kind. The fields are good for as long as the frame. */
bool frame_unpack(LinkFrame *frame, Fields *fields, GError **error) MUST_CHECK;

/* Takes bytes off the front of `input`, and keeps those of an unfinished frame in `*partial`, which
 * starts as NULL. Sets `*frame` once one is whole. Fails as soon as a frame is seen to be damaged,
 * too large or of none of the `kinds`. */
bool frame_read(GString **partial, Span *input, const char *kinds, LinkFrame **frame,
                GError **error) MUST_CHECK;

/* For a body whose fields are not those of its kind. Returns false. */
bool frame_fail_as_malformed(FrameKind kind, GError **error);
