/* What the formats share whose reader keeps nothing but its place. Such a format writes one Cut,
 * and gets its `open`, `next`, `close`, `copy` and `write_rejected` from here. */
#pragma once

#include "format/input.h"

/* Streams the text of the first message from `*at` on, and moves `*at` past it. Returns false if
 * there is none. */
typedef bool Cut(Input *input, Cursor *at, Sink out);

Reader *cutting_open(const Format *format, Cut *cut, int fd, Position from,
                     const ReadOptions *options);
bool cutting_next(Reader *reader, Message **message, GError **error);
void cutting_close(Reader *reader);
bool cutting_copy(Cut *cut, int fd, Position start, Sink out, GError **error);

/* Writes the whole text and nothing else, for any format without comments. */
bool cutting_write_rejected(const Rejection *rejection, Sink out, GError **error);

/* A `name_place` that gives "line 3". */
void cutting_name_line(Span text, size_t offset, GString *out);

/* The first place from `at` that holds no space, tab or line end, or else the end. */
Cursor cutting_skip_blanks(Input *input, Cursor at);

/* The `survey` of a text format without an envelope. It holds only a file that is blank, or in an
 * encoding that cannot be read: one that is broken or cut short is rejected once it has settled. */
Survey cutting_survey_text(int fd, const ReadOptions *options, GError **why);
