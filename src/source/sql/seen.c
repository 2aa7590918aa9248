#include "source/sql/seen.h"

#include <inttypes.h>

enum {
    ROWS_IN_A_PAGE = 4096,
    SPARE_PAGES = 32,
};

typedef enum {
    SLOT_EMPTY,
    SLOT_KNOWN,
    SLOT_MET,
} SlotState;

/* A table with open addressing: GHashTable would need over twice the memory. */
struct Seen {
    Door *door;
    char *prefix;
    Sighting *slots; /* NULL until it is loaded */
    uint8_t *states;
    size_t size;
    size_t used;

    size_t stored_rows;
    size_t stored_pages;
};

Seen *seen_new(Door *door, const char *table)
{
    Seen *seen = g_new(Seen, 1);
    *seen = (Seen){.door = door, .prefix = note_key("seen", table, "")};
    return seen;
}

void seen_free(Seen *seen)
{
    g_free(seen->slots);
    g_free(seen->states);
    g_free(seen->prefix);
    g_free(seen);
}

static size_t find(const Seen *seen, uint64_t key)
{
    size_t at = key % seen->size;
    while (seen->states[at] != SLOT_EMPTY && seen->slots[at].key != key)
        at = at + 1 < seen->size ? at + 1 : 0;
    return at;
}

static void put(Seen *seen, Sighting row, SlotState state)
{
    size_t at = find(seen, row.key);
    seen->used += seen->states[at] == SLOT_EMPTY;
    seen->slots[at] = row;
    seen->states[at] = (uint8_t)state;
}

static void make_room(Seen *seen, size_t more)
{
    size_t rows = seen->used + more;
    if (rows + rows / 8 < seen->size)
        return;
    Seen old = *seen;
    seen->size = MAX(rows + rows / 4 + 1, old.size + old.size / 2);
    seen->slots = g_new0(Sighting, seen->size);
    seen->states = g_new0(uint8_t, seen->size);
    seen->used = 0;
    for (size_t i = 0; i < old.size; i++)
        if (old.states[i] != SLOT_EMPTY)
            put(seen, old.slots[i], old.states[i]);
    g_free(old.slots);
    g_free(old.states);
}

/* It is its own inverse. */
static Sighting as_stored(Sighting row)
{
    return (Sighting){GUINT64_TO_LE(row.key), GUINT64_TO_LE(row.content)};
}

static bool count_page(void *data, G_GNUC_UNUSED Span key, Span page)
{
    Seen *seen = data;
    seen->stored_pages++;
    seen->stored_rows += page.length / sizeof(Sighting);
    return true;
}

static bool load_page(void *data, G_GNUC_UNUSED Span key, Span page)
{
    make_room(data, page.length / sizeof(Sighting));
    for (size_t at = 0; at + sizeof(Sighting) <= page.length; at += sizeof(Sighting)) {
        Sighting row;
        memcpy(&row, page.data + at, sizeof row);
        put(data, as_stored(row), SLOT_KNOWN);
    }
    return true;
}

bool seen_load(Seen *seen, GError **error)
{
    if (seen->slots)
        return true;
    seen->stored_pages = seen->stored_rows = 0;
    if (!notes_visit(seen->door, seen->prefix, NULL, count_page, seen, error))
        return false;
    make_room(seen, seen->stored_rows);
    return notes_visit(seen->door, seen->prefix, NULL, load_page, seen, error);
}

bool seen_matches(Seen *seen, Sighting row)
{
    size_t at = find(seen, row.key);
    if (seen->states[at] == SLOT_EMPTY || seen->slots[at].content != row.content)
        return false;
    seen->states[at] = SLOT_MET;
    return true;
}

bool seen_was_met(const Seen *seen, uint64_t key)
{
    return seen->states[find(seen, key)] == SLOT_MET;
}

static void append_row(GString *page, Sighting row)
{
    row = as_stored(row);
    g_string_append_len(page, (const char *)&row, sizeof row);
}

static void write_page(Seen *seen, GString *page, int64_t serial, Notes *notes)
{
    g_autofree char *key = g_strdup_printf("%s%016" PRIx64, seen->prefix, (uint64_t)serial);
    if (page->len > 0) {
        notes_set(notes, key, span_of_string(page));
        count_page(seen, span_of(key), span_of_string(page));
    }
    g_string_truncate(page, 0);
}

void seen_add(Seen *seen, const GArray *sightings, int64_t serial, Notes *notes)
{
    g_autoptr(GString) page = g_string_sized_new(sightings->len * sizeof(Sighting));
    if (seen->slots)
        make_room(seen, sightings->len);
    for (unsigned i = 0; i < sightings->len; i++) {
        append_row(page, g_array_index(sightings, Sighting, i));
        if (seen->slots)
            put(seen, g_array_index(sightings, Sighting, i), SLOT_MET);
    }
    write_page(seen, page, serial, notes);
}

bool seen_forget(Seen *seen, Notes *notes, GError **error)
{
    seen->stored_pages = seen->stored_rows = 0;
    return notes_forget_all(notes, seen->door, seen->prefix, error);
}

bool seen_tidy(Seen *seen, Notes *notes, GError **error)
{
    size_t met = 0;
    for (size_t i = 0; i < seen->size; i++)
        met += seen->states[i] == SLOT_MET;
    if (seen->stored_rows <= 2 * met && seen->stored_pages <= SPARE_PAGES + met / SPARE_PAGES)
        return true;
    if (!seen_forget(seen, notes, error))
        return false;
    g_autoptr(GString) page = g_string_new(NULL);
    int64_t serial = 0;
    for (size_t i = 0; i < seen->size; i++) {
        if (seen->states[i] == SLOT_MET)
            append_row(page, seen->slots[i]);
        if (page->len == ROWS_IN_A_PAGE * sizeof(Sighting))
            write_page(seen, page, serial++, notes);
    }
    write_page(seen, page, serial, notes);
    return true;
}
