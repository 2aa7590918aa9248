/* Memory for many small things that all end together. */
#pragma once

#include "util/text.h"

/* Starts zeroed. */
typedef struct {
    GSList *blocks;
    char *next;
    size_t room;
} Arena;

/* Never NULL, aligned for a pointer or a 64-bit number, and not zeroed. */
void *arena_take(Arena *arena, size_t size);
void *arena_copy(Arena *arena, const void *data, size_t size);

/* Frees all, and leaves the arena ready for use. */
void arena_clear(Arena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)

#define ARENA_NEW(arena, Type, count) ((Type *)arena_take(arena, sizeof(Type) * (count)))

static inline Span arena_span(Arena *arena, Span span)
{
    return (Span){arena_copy(arena, span.data, span.length), span.length};
}
