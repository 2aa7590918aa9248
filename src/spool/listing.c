#include "spool/listing.h"

#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>

/* File times lag the clock by up to a tick. */
#define CLOCK_TICK (20 * MILLISECOND)

enum {
    STORAGE_STEP = 4096,
};

void listing_free(Listing *listing)
{
    g_ptr_array_unref(listing->names);
    g_string_chunk_free(listing->storage);
    g_free(listing);
}

/* Adds the names below `limit`, if there is one. `*fresh` gets the last name that may have come
 * while the folder was being read. */
static bool add_names(Listing *listing, const Spool *spool, const char *limit, const char **fresh,
                      GError **error)
{
    int folder = spool_place(spool, PLACE_REQUEST);
    int64_t recently = (g_get_real_time() - CLOCK_TICK) * 1000;
    g_autoptr(DIR) entries = fs_list(folder);
    for (struct dirent *entry; entries && (entry = fs_next_entry(entries));) {
        const char *name = entry->d_name;
        if (name_is_ignored(name) || (limit && strcmp(name, limit) >= 0))
            continue;
        Stamp stamp;
        if (stamp_at(folder, name, &stamp) && spool->ledger &&
            ledger_owns(spool->ledger, name, &stamp)) {
            listing->owned += limit == NULL;
            continue;
        }
        name = g_string_chunk_insert(listing->storage, name);
        g_ptr_array_add(listing->names, (char *)name);
        if (fresh && stamp.changed >= recently && g_strcmp0(name, *fresh) > 0)
            *fresh = name;
    }
    return errno == 0 || fail_errno(error, "cannot list %s/", spool->folder.names[PLACE_REQUEST]);
}

static void sort_without_repeats(GPtrArray *names)
{
    g_ptr_array_sort(names, text_compare_pointed_to);
    unsigned kept = 0;
    for (unsigned i = 0; i < names->len; i++)
        if (kept == 0 || !g_str_equal(names->pdata[i], names->pdata[kept - 1]))
            names->pdata[kept++] = names->pdata[i];
    g_ptr_array_set_size(names, (int)kept);
}

Listing *listing_take(const Spool *spool, GError **error)
{
    g_autoptr(Listing) listing = g_new(Listing, 1);
    *listing = (Listing){g_string_chunk_new(STORAGE_STEP), g_ptr_array_new(), 0};

    /* Reading a folder can show a new file and miss one that came just before it. */
    const char *fresh = NULL;
    if (!add_names(listing, spool, NULL, &fresh, error) ||
        (fresh && !add_names(listing, spool, fresh, NULL, error)))
        return NULL;
    sort_without_repeats(listing->names);
    return g_steal_pointer(&listing);
}
