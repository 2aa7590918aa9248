/* A text file seen through a small window that follows its reader. Looking ahead is just copying a
 * cursor, so it needs no memory however far it goes. */
#pragma once

#include "format/format.h"

/* The byte order mark in force. Positions hold these values. */
typedef enum {
    MARK_NONE = 0,
    MARK_UTF8 = 1,
    MARK_UTF16LE = 2,
    MARK_UTF16BE = 3,
} Mark;

typedef struct {
    uint64_t offset;
    Mark mark;
} Cursor;

/* A Position is the byte offset in the file, shifted left by four bits. Bits 0 and 1 hold the mark;
 * bits 2 and 3 are zero. */
#define POSITION_FLAG_BITS 4
#define POSITION_MARK_MASK 3

static inline Position cursor_position(Cursor at)
{
    return at.offset << POSITION_FLAG_BITS | at.mark;
}

static inline Cursor cursor_at(Position position)
{
    return (Cursor){position >> POSITION_FLAG_BITS, (Mark)(position & POSITION_MARK_MASK)};
}

static inline bool mark_is_utf16(Mark mark)
{
    return mark == MARK_UTF16LE || mark == MARK_UTF16BE;
}

/* Moves on by `count` units: bytes, or in UTF-16 pairs of bytes. */
static inline Cursor cursor_plus(Cursor at, size_t count)
{
    return (Cursor){at.offset + (mark_is_utf16(at.mark) ? 2 * count : count), at.mark};
}

#define INPUT_END (-1)
#define INPUT_MAX_PEEK 512
#define INPUT_WINDOW_SIZE 32768

typedef struct {
    int fd;
    Span memory;
    int failure;   /* an errno; after it the file seems to have ended */
    uint64_t size; /* UINT64_MAX until the end has been seen */
    uint64_t window_offset;
    size_t window_length;
    size_t read_size;
    char narrowed[INPUT_MAX_PEEK];
    char window[INPUT_WINDOW_SIZE];
} Input;

void input_init(Input *input, int fd, const ReadOptions *options);

/* Fails if a read did, in which case nothing that was seen can be trusted. */
MUST_CHECK bool input_check(const Input *input, GError **error);

/* The file's own bytes from `offset`: INPUT_MAX_PEEK units at least, unless it ends before.
 * Like every span from an Input, it is good until the next call. */
Span input_bytes(Input *input, uint64_t offset);

/* Up to `count` units as one byte each, which is only meaningful for those that are ASCII. */
Span input_peek(Input *input, Cursor at, size_t count);

/* One such byte, or INPUT_END. */
int input_unit(Input *input, Cursor at);

/* The first place from `at` that holds a control or a unit outside ASCII, or else the end. */
Cursor input_skip_plain(Input *input, Cursor at);

/* If the text declares its encoding at `*at`, steps over the mark and puts it in force. */
bool input_take_mark(Input *input, Cursor *at);

/* Streams the text up to the offset `to`. UTF-16 becomes UTF-8, and broken UTF-16 broken UTF-8. */
void input_copy(Input *input, Cursor from, uint64_t to, Sink out);
