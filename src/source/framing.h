/* A protocol in which a sender writes frames on a socket, and each has its answer in turn. */
#pragma once

#include "listen/port.h"
#include "source/door.h"

typedef struct {
    GString *text;     /* the caller's to free; with a fault, perhaps only its beginning */
    const char *fault; /* why it is refused, or NULL */
    bool is_ignored;   /* neither stored nor answered */
    bool is_last;      /* no later frame can be found */
} Frame;

#define FRAME_TOO_LARGE "it is larger than Max Message Size"

typedef struct {
    Protocol protocol; /* DIALOGUE_PROTOCOL(name) */

    void *(*reader_new)(size_t max_frame_size);
    void (*reader_free)(void *reader);

    /* Takes bytes off the front of `input` until a frame is whole, or none are left. */
    bool (*next)(void *reader, Span *input, Frame *frame);

    /* Whether it is within a frame, and the bytes that it holds of that. */
    bool (*is_partway)(const void *reader, size_t *held);

    /* Each appends the bytes to write, if there are any. */
    void (*stored)(Span text, GString *out);
    void (*refused)(Span text, const char *cause, GString *out);
    void (*answered)(Span text, const Outcome *outcome, GString *out);
} Framing;
