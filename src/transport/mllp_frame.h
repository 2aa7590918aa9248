/* MLLP's framing: the byte 0B, the text, then the bytes 1C 0D. */
#pragma once

#include "util/text.h"

#define MLLP_START "\x0b"
#define MLLP_END "\x1c\r"

/* Whether `text` holds a byte that would start or end a frame, and where the first is. */
bool mllp_find_frame_byte(Span text, size_t *offset);

/* Gives the same frames however the stream is cut. It holds no more bytes than it was given. */
typedef struct {
    GString *text;
    size_t limit; /* 0 for none; a larger frame is given as only its beginning */
    bool in_frame;
    bool is_oversize;
    size_t stray_bytes; /* outside frames, blanks and controls aside */
} MllpReader;

/* Readies a zeroed reader, or makes a used one forget its stream. */
void mllp_reader_reset(MllpReader *reader);
void mllp_reader_clear(MllpReader *reader);

/* Takes bytes off the front of `input` until a frame is whole, or none are left. `*frame` is good
 * until the next call. A frame that starts inside another replaces it. */
bool mllp_reader_next(MllpReader *reader, Span *input, Span *frame);

/* Hands over the frame that was just given, to keep. */
GString *mllp_reader_take(MllpReader *reader);
