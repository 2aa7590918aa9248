#include "util/spare_blocks.h"

#include <glib.h>
#include <malloc.h>
#include <stdbool.h>

/* The sizes that glibc rounds small blocks up to. */
enum {
    SMALLEST = 24,
    STEP = 16,
    KINDS = 8,
    MOST_KEPT = 2 * 1024 * 1024,
};

typedef struct Block {
    struct Block *next;
} Block;

typedef struct {
    Block *lists[KINDS];
    size_t room;
    bool started;
} Spares;

static _Thread_local Spares spares;

static void give_back(G_GNUC_UNUSED void *data)
{
    for (size_t kind = 0; kind < KINDS; kind++)
        for (Block *block; (block = spares.lists[kind]); free(block))
            spares.lists[kind] = block->next;
    spares.room = 0;
}

static size_t kind_of(size_t size)
{
    return size <= SMALLEST ? 0 : (size - SMALLEST - 1) / STEP + 1;
}

void *spare_malloc(size_t size)
{
    size_t kind = kind_of(size);
    Block *block = kind < KINDS ? spares.lists[kind] : NULL;
    if (!block)
        return malloc(size);
    spares.lists[kind] = block->next;
    spares.room += SMALLEST + kind * STEP;
    return block;
}

void spare_free(void *block)
{
    static GPrivate at_thread_exit = G_PRIVATE_INIT(give_back);
    if (!spares.started) {
        spares = (Spares){.room = MOST_KEPT, .started = true};
        g_private_set(&at_thread_exit, &spares);
    }
    size_t size = malloc_usable_size(block);
    size_t kind = kind_of(size);
    if (kind >= KINDS || size != SMALLEST + kind * STEP || size > spares.room) {
        free(block);
        return;
    }
    *(Block *)block = (Block){spares.lists[kind]};
    spares.lists[kind] = block;
    spares.room -= size;
}
