#include "spool/backlog.h"

#include <stddef.h>
#include <string.h>

static const struct {
    unsigned required;
    unsigned excluded;
    unsigned mark;
} passes[PASS_COUNT] = {
    [PASS_SEND_STARTED] = {ENTRY_STARTED, ENTRY_FILED | ENTRY_STAGED, ENTRY_CLAIMED},
    [PASS_SEND] = {0, ENTRY_FILED | ENTRY_STAGED, ENTRY_CLAIMED},
    [PASS_VIEW] = {0, ENTRY_FILED | ENTRY_STAGED, ENTRY_VIEWED},
    [PASS_FILED] = {ENTRY_FILED, 0, ENTRY_VISITED},
    [PASS_ALL] = {0, 0, ENTRY_VISITED},
};

void backlog_init(Backlog *backlog)
{
    *backlog = (Backlog){.entries = g_ptr_array_new()};
}

void backlog_clear(Backlog *backlog)
{
    g_queue_clear(&backlog->started);
    g_ptr_array_set_free_func(backlog->entries, g_free);
    g_ptr_array_unref(backlog->entries);
}

unsigned backlog_count(const Backlog *backlog)
{
    return backlog->entries->len - backlog->removed;
}

static Entry *entry_at(const Backlog *backlog, unsigned index)
{
    return g_ptr_array_index(backlog->entries, index);
}

/* The index of the first entry that comes after this name and generation. */
static unsigned index_after(const Backlog *backlog, const char *name, uint32_t generation)
{
    unsigned low = 0;
    unsigned high = backlog->entries->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        const Entry *entry = entry_at(backlog, middle);
        int order = strcmp(entry->name, name);
        if (order < 0 || (order == 0 && entry->generation <= generation))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Entry *newest_up_to(const Backlog *backlog, const char *name, uint32_t generation)
{
    for (unsigned index = index_after(backlog, name, generation); index > 0; index--) {
        Entry *entry = entry_at(backlog, index - 1);
        if (!g_str_equal(entry->name, name))
            break;
        if (!(entry->flags & ENTRY_REMOVED))
            return entry;
    }
    return NULL;
}

Entry *backlog_find(const Backlog *backlog, const char *name, uint32_t generation)
{
    Entry *entry = newest_up_to(backlog, name, generation);
    return entry && entry->generation == generation ? entry : NULL;
}

Entry *backlog_newest(const Backlog *backlog, const char *name)
{
    return newest_up_to(backlog, name, UINT32_MAX);
}

static bool is_due(const Entry *entry, Pass pass)
{
    unsigned looked_at =
        passes[pass].required | passes[pass].excluded | passes[pass].mark | ENTRY_REMOVED;
    return (entry->flags & looked_at) == passes[pass].required;
}

static void move_cursors_back_to(Backlog *backlog, unsigned index)
{
    for (int pass = 0; pass < PASS_COUNT; pass++)
        backlog->cursors[pass] = MIN(backlog->cursors[pass], index);
}

Entry *backlog_put(Backlog *backlog, const char *name, uint32_t generation)
{
    Entry *entry = backlog_find(backlog, name, generation);
    if (entry)
        return entry;

    /* A removed entry may have a later generation; the order of the live ones is what counts. */
    unsigned index = index_after(backlog, name, generation);
    size_t name_size = strlen(name) + 1;
    entry = g_malloc0(MAX(offsetof(Entry, name) + name_size, sizeof *entry));
    entry->generation = generation;
    memcpy(entry->name, name, name_size);
    g_ptr_array_insert(backlog->entries, (int)index, entry);
    move_cursors_back_to(backlog, index);
    return entry;
}

static bool is_under_way(const Entry *entry)
{
    return (entry->flags & (ENTRY_STARTED | ENTRY_FILED | ENTRY_REMOVED)) == ENTRY_STARTED;
}

void backlog_flag(Backlog *backlog, Entry *entry, unsigned set, unsigned clear)
{
    bool was_under_way = is_under_way(entry);
    backlog->filed -= (entry->flags & ENTRY_FILED) != 0;
    entry->flags = (uint8_t)((entry->flags | set) & ~clear);
    backlog->filed += (entry->flags & ENTRY_FILED) != 0;
    if (is_under_way(entry) && !was_under_way)
        g_queue_push_tail(&backlog->started, entry);
    if (was_under_way && !is_under_way(entry))
        g_queue_remove(&backlog->started, entry);

    unsigned index = index_after(backlog, entry->name, entry->generation) - 1;
    for (int pass = 0; pass < PASS_COUNT; pass++)
        if (is_due(entry, pass))
            backlog->cursors[pass] = MIN(backlog->cursors[pass], index);
}

void backlog_remove(Backlog *backlog, Entry *entry)
{
    backlog_flag(backlog, entry, ENTRY_REMOVED, ENTRY_FILED);
    if (++backlog->removed <= backlog->entries->len / 4)
        return;

    unsigned kept = 0;
    for (unsigned index = 0; index < backlog->entries->len; index++) {
        Entry *other = entry_at(backlog, index);
        if (other->flags & ENTRY_REMOVED)
            g_free(other);
        else
            backlog->entries->pdata[kept++] = other;
    }
    g_ptr_array_set_size(backlog->entries, (int)kept);
    backlog->removed = 0;
    move_cursors_back_to(backlog, 0);
}

/* The cursor of this pass only says whether any entry may be due. */
static Entry *next_started(Backlog *backlog)
{
    unsigned *cursor = &backlog->cursors[PASS_SEND_STARTED];
    for (GList *place = backlog->started.head; place && *cursor != UINT_MAX; place = place->next) {
        Entry *entry = place->data;
        if (is_due(entry, PASS_SEND_STARTED)) {
            entry->flags |= passes[PASS_SEND_STARTED].mark;
            return entry;
        }
    }
    *cursor = UINT_MAX;
    return NULL;
}

Entry *backlog_next(Backlog *backlog, Pass pass)
{
    if (pass == PASS_SEND_STARTED)
        return next_started(backlog);
    for (unsigned *cursor = &backlog->cursors[pass]; *cursor < backlog->entries->len; ++*cursor) {
        Entry *entry = entry_at(backlog, *cursor);
        if (is_due(entry, pass)) {
            entry->flags |= passes[pass].mark;
            return entry;
        }
    }
    return NULL;
}

void backlog_rewind(Backlog *backlog, Pass pass)
{
    for (unsigned index = 0; index < backlog->entries->len; index++)
        entry_at(backlog, index)->flags &= ~passes[pass].mark;
    for (int other = 0; other < PASS_COUNT; other++)
        if (passes[other].mark == passes[pass].mark)
            backlog->cursors[other] = 0;
}
