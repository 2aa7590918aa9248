#include "queue/repeats.h"

#include "transport/parcel.h"
#include "util/digest.h"
#include "util/locked.h"

#define ON_PURPOSE "resend"

static bool applies(Repeats *repeats, const Delivery *delivery)
{
    return repeats->window > 0 && !(delivery->job->flags & JOB_IS_SCREENED);
}

/* Of a bookmark whose value is the id of the original, and then its response. */
static Digest key_of(const Delivery *delivery)
{
    return digest_of(span_of(delivery->note.destination),
                     span_of_string(delivery->copy.part->text));
}

static bool recall(Repeats *repeats, const Digest *key, GString *value)
{
    g_autoptr(GBytes) wanted = g_bytes_new_static(key, sizeof *key);
    LOCKED(repeats);
    GBytes *unsaved = repeats->unsaved ? g_hash_table_lookup(repeats->unsaved, wanted) : NULL;
    if (unsaved)
        string_append_span(value, span_of_gbytes(unsaved));
    return unsaved || tray_read_bookmark(repeats->tray, span_of_digest(key), value, NULL);
}

/* If the tray cannot be read, the message is sent: better twice than never. */
static bool answer_again(Repeats *repeats, Delivery *delivery, const Digest *key)
{
    g_autoptr(GString) value = g_string_new(NULL);
    if (strcasestr(delivery->job->name, ON_PURPOSE) || !recall(repeats, key, value) ||
        value->len < sizeof(ParcelId))
        return false;
    /* It finds itself if a crash came before its outcome was noted. */
    ParcelId own = parcel_id(&delivery->parcel);
    Outcome *outcome = &delivery->parcel.outcome;
    outcome->verdict = VERDICT_ACCEPTED;
    outcome->transmitted = memcmp(value->str, &own, sizeof own) == 0;
    if (!outcome->transmitted) {
        outcome->reason = g_strdup(NOT_SENT "it repeats a message within Duplicate Window");
        log_line(repeats->log, "message %" G_GUINT64_FORMAT " of %s is %s", delivery->note.ordinal,
                 delivery->job->name, outcome->reason);
    }
    if (value->len > sizeof own)
        outcome->response = g_string_erase(g_steal_pointer(&value), 0, sizeof own);
    return true;
}

void repeats_screen(Repeats *repeats, GPtrArray *run, GPtrArray *parcels)
{
    g_autoptr(GHashTable) keys = NULL;
    for (unsigned i = 0; i < run->len; i++) {
        Delivery *delivery = run->pdata[i];
        if (applies(repeats, delivery)) {
            if (!keys)
                keys = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                             (GDestroyNotify)g_bytes_unref, NULL);
            Digest key = key_of(delivery);
            if (answer_again(repeats, delivery, &key))
                continue;
            if (!g_hash_table_add(keys, g_bytes_new(&key, sizeof key)))
                return;
        }
        g_ptr_array_add(parcels, &delivery->parcel);
    }
}

void repeats_remember_one(Repeats *repeats, const Delivery *delivery, const Outcome *outcome)
{
    if (!applies(repeats, delivery) || outcome->verdict != VERDICT_ACCEPTED ||
        !outcome->transmitted)
        return;
    Digest key = key_of(delivery);
    ParcelId original = parcel_id(&delivery->parcel);
    g_autoptr(GString) value = g_string_new_len((const char *)&original, sizeof original);
    string_append_span(value, span_of_string(outcome->response));
    LOCKED(repeats);
    if (!repeats->unsaved)
        repeats->unsaved =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                  (GDestroyNotify)g_bytes_unref);
    g_hash_table_insert(repeats->unsaved, g_bytes_new(&key, sizeof key),
                        g_string_free_to_bytes(g_steal_pointer(&value)));
}

void repeats_save(Repeats *repeats)
{
    LOCKED(repeats);
    g_autoptr(GHashTable) unsaved = g_steal_pointer(&repeats->unsaved);
    if (!unsaved)
        return;
    g_autofree Bookmark *bookmarks = g_new(Bookmark, g_hash_table_size(unsaved));
    Deposit deposit = {.bookmarks = bookmarks};
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, unsaved);
    for (void *key, *value; g_hash_table_iter_next(&entries, &key, &value);)
        bookmarks[deposit.bookmark_count++] =
            (Bookmark){span_of_gbytes(key), span_of_gbytes(value), repeats->window};
    g_autoptr(GError) error = NULL;
    if (!tray_store(repeats->tray, deposit, &error))
        log_line(repeats->log, "%s, so a repeat might not be noticed", error->message);
}

void repeats_remember(Repeats *repeats, GPtrArray *run)
{
    for (unsigned i = 0; i < run->len; i++) {
        const Delivery *delivery = run->pdata[i];
        repeats_remember_one(repeats, delivery, &delivery->parcel.outcome);
    }
}
