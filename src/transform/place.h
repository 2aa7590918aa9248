/* Follows a path into a message, to read or to write what is there. */
#pragma once

#include "format/hl7_path.h"
#include "transform/editor.h"

/* How far into a segment to go. */
typedef enum {
    DEPTH_FIELD,
    DEPTH_REPEAT,
    DEPTH_COMPONENT,
    DEPTH_SUBCOMPONENT,
    DEPTH_COUNT,
} Depth;

typedef struct {
    Span text;                     /* inside the segment; if absent, empty and where it would be */
    unsigned missing[DEPTH_COUNT]; /* the delimiters that would have to be added before it */
} Place;

/* Narrows `within` so that editor_next() finds just the segments that the path names. */
Range place_segments(const Editor *editor, Range within, const Path *path);

/* The first of them; empty if there is none. */
Span place_segment(const Editor *editor, Range within, const Path *path);

/* A path with no field gives all that follows the segment's name. */
Place place_find(const Editor *editor, Span segment, const Path *path, Depth depth);

/* What an assignment to the path replaces. */
Place place_of_target(const Editor *editor, Span segment, const Path *path);

/* What a copy of the path reads. `segment` may be empty. */
Span place_copy(const Editor *editor, Span segment, const Path *path);

/* Assigns to a place in that segment, adding delimiters as an assignment does. */
void place_assign(Editor *editor, size_t index, const Path *path, Place place, Span text);
