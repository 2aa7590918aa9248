#include "util/arena.h"

#define BLOCK_SIZE ((size_t)32 * 1024)

void *arena_take(Arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->room) {
        arena->room = MAX(size, BLOCK_SIZE);
        arena->next = g_malloc(arena->room);
        arena->blocks = g_slist_prepend(arena->blocks, arena->next);
    }
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_take(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

void arena_clear(Arena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
    *arena = (Arena){0};
}
