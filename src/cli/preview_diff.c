#include "cli/preview_diff.h"

#include "format/hl7.h"

/* For each segment's text, how many more of it are still to come in `before` than in `after`. */
typedef GHashTable Surplus;

static int surplus_add(Surplus *surplus, Span segment, int change)
{
    GBytes *key = g_bytes_new_static(segment.data, segment.length);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(surplus, key)) + change;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    g_hash_table_insert(surplus, key, GINT_TO_POINTER(count));
    return count;
}

static void surplus_add_all(Surplus *surplus, Span text, int change)
{
    for (Span segment; hl7_next_segment(&text, &segment);)
        surplus_add(surplus, segment, change);
}

static bool have_one_name(Span a, Span b)
{
    return MIN(a.length, b.length) >= HL7_NAME_LENGTH && !memcmp(a.data, b.data, HL7_NAME_LENGTH);
}

void diff_segments(Span before, Span after, ShowChange show)
{
    g_autoptr(GHashTable) surplus =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    surplus_add_all(surplus, before, 1);
    surplus_add_all(surplus, after, -1);

    Span old;
    Span fresh;
    hl7_next_segment(&before, &old);
    hl7_next_segment(&after, &fresh);
    while (old.length || fresh.length) {
        bool same = span_equal(old, fresh);
        bool old_goes = old.length && surplus_add(surplus, old, 0) > 0;
        bool fresh_comes = fresh.length && surplus_add(surplus, fresh, 0) < 0;
        bool replaced = old_goes && fresh_comes && have_one_name(old, fresh);
        if (!same && old.length && (replaced || !fresh_comes)) {
            show("-", old);
            surplus_add(surplus, old, -1);
        }
        if (!same && fresh_comes) {
            show("+", fresh);
            surplus_add(surplus, fresh, 1);
        }
        if (same || replaced || !fresh_comes)
            hl7_next_segment(&before, &old);
        if (same || fresh_comes)
            hl7_next_segment(&after, &fresh);
    }
}
