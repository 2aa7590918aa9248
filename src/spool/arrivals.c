#include "spool/arrivals.h"

#include "util/locked.h"

/* Past this, a renamed file merely waits out Settle Time like any other. */
enum {
    MOST_RENAMES_REMEMBERED = 20000,
};

struct Arrivals {
    GMutex lock;
    GHashTable *by_name; /* NULL when empty */
};

Arrivals *arrivals_new(void)
{
    Arrivals *arrivals = g_new0(Arrivals, 1);
    g_mutex_init(&arrivals->lock);
    return arrivals;
}

void arrivals_free(Arrivals *arrivals)
{
    arrivals_forget_all(arrivals);
    g_mutex_clear(&arrivals->lock);
    g_free(arrivals);
}

void arrivals_note(Arrivals *arrivals, const char *name, Arrival arrival)
{
    LOCKED(arrivals);
    unsigned count = arrivals->by_name ? g_hash_table_size(arrivals->by_name) : 0;
    if (arrival == ARRIVAL_WRITING ||
        (arrival == ARRIVAL_RENAMED_IN && count < MOST_RENAMES_REMEMBERED)) {
        if (count == 0)
            arrivals->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(arrivals->by_name, g_strdup(name), GINT_TO_POINTER(arrival));
    } else if (count > 0 && g_hash_table_remove(arrivals->by_name, name) && count == 1) {
        g_clear_pointer(&arrivals->by_name, g_hash_table_unref);
    }
}

void arrivals_forget_all(Arrivals *arrivals)
{
    LOCKED(arrivals);
    g_clear_pointer(&arrivals->by_name, g_hash_table_unref);
}

Arrival arrivals_look_up(Arrivals *arrivals, const char *name)
{
    LOCKED(arrivals);
    return arrivals->by_name ? GPOINTER_TO_INT(g_hash_table_lookup(arrivals->by_name, name))
                             : ARRIVAL_UNKNOWN;
}
