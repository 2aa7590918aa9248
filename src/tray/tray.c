#include "tray/tray.h"

#include "tray/receipts.h"
#include "util/clock.h"
#include "util/fs.h"
#include "util/locked.h"
#include "util/stamp.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

/* An empty file beside the config, by which one process tells another to look. */
#define KNOCK ".smm-received"

#define IDLE_TIME (5 * SECOND)
#define TIDYING_INTERVAL (10 * SECOND)

enum {
    MOST_BYTES_TAKEN = 2 * 1024 * 1024,
    MOST_BATCHES_TAKEN = 256,
    MESSAGES_BETWEEN_CULLS = 50000,
};

/* These are stored. */
enum {
    SHARES_FILE = 1,
    SCREENED = 2,
    AWAITED = 4,
    LENT = 8,
    RETRY = 16,
};

struct Tray {
    char *folder;
    unsigned holders; /* under `registry` */
    Waker keeper;     /* the same */
    bool told_keeper; /* the same */
    atomic_bool has_news;
    _Atomic uint64_t last_number;

    GMutex lock;
    Database *database; /* NULL while it rests */
    int64_t used_at;
    int64_t tidied_at;
};

static GMutex registry;
static GHashTable *trays;     /* by folder */
static GPtrArray *unattended; /* of folders; NULL if there are none */

#define REGISTRY_LOCKED g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&registry)

Tray *tray_hold(const char *folder)
{
    REGISTRY_LOCKED;
    if (!trays)
        trays = g_hash_table_new(g_str_hash, g_str_equal);
    Tray *tray = g_hash_table_lookup(trays, folder);
    if (!tray) {
        tray = g_new0(Tray, 1);
        tray->folder = g_strdup(folder);
        g_mutex_init(&tray->lock);
        g_hash_table_insert(trays, tray->folder, tray);
    }
    tray->holders++;
    return tray;
}

void tray_release(Tray *tray)
{
    g_mutex_lock(&registry);
    bool last = --tray->holders == 0 && g_hash_table_remove(trays, tray->folder);
    g_mutex_unlock(&registry);
    if (!last)
        return;
    g_clear_pointer(&tray->database, database_close);
    g_mutex_clear(&tray->lock);
    g_free(tray->folder);
    g_free(tray);
}

void offer_clear(Offer *offer)
{
    bundle_clear(&offer->bundle);
    g_clear_pointer(&offer->first_answer, string_free);
}

static Database *use(Tray *tray, GError **error)
{
    if (tray->database && database_has_moved(tray->database))
        g_clear_pointer(&tray->database, database_close);
    if (!tray->database)
        tray->database = database_open(tray->folder, error);
    tray->used_at = g_get_monotonic_time();
    return tray->database;
}

static bool finish(Tray *tray, GError **error)
{
    if (database_finish(tray->database, error))
        return true;
    g_clear_pointer(&tray->database, database_close);
    return false;
}

void tray_rest(Tray *tray)
{
    if (!g_mutex_trylock(&tray->lock))
        return;
    if (g_get_monotonic_time() - tray->used_at > IDLE_TIME)
        g_clear_pointer(&tray->database, database_close);
    g_mutex_unlock(&tray->lock);
}

/* Telling the keeper */

static void note_unattended(const Tray *tray)
{
    if (!unattended)
        unattended = g_ptr_array_new_with_free_func(g_free);
    if (!g_ptr_array_find_with_equal_func(unattended, tray->folder, g_str_equal, NULL))
        g_ptr_array_add(unattended, g_strdup(tray->folder));
}

GPtrArray *trays_left_unattended(void)
{
    REGISTRY_LOCKED;
    return unattended ? g_steal_pointer(&unattended) : g_ptr_array_new();
}

void tray_set_keeper(Tray *tray, Waker keeper)
{
    REGISTRY_LOCKED;
    /* News that was there all along is what this keeper could not take, and nor could the next. */
    if (!keeper.wake && tray->told_keeper && tray->has_news)
        note_unattended(tray);
    tray->told_keeper = false;
    tray->keeper = keeper;
}

/* Returns whether the keeper is in this process. */
static bool announce(Tray *tray)
{
    REGISTRY_LOCKED;
    bool was_known = atomic_exchange(&tray->has_news, true);
    tray->told_keeper = tray->keeper.wake != NULL;
    if (!tray->keeper.wake)
        note_unattended(tray);
    else if (!was_known)
        waker_wake(tray->keeper);
    return tray->keeper.wake;
}

static bool knock(const Tray *tray, GError **error)
{
    AUTO_CLOSE int folder = open(tray->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Stamp stamp;
    AUTO_CLOSE int fd =
        stamp_fd(folder, &stamp) ? fs_open_or_create(folder, KNOCK, stamp.group) : -1;
    return fd >= 0 || fail_errno(error, "cannot create " KNOCK);
}

void tray_look(Tray *tray, int folder, bool thorough)
{
    bool knocked = unlinkat(folder, KNOCK, 0) == 0;
    if (knocked || (thorough && fs_exists(folder, TRAY_PATH)))
        tray->has_news = true;
}

bool tray_has_news(Tray *tray)
{
    return tray->has_news;
}

uint64_t tray_last_number(Tray *tray)
{
    return tray->last_number;
}

/* Storing */

static uint64_t next_number(Database *database)
{
    return (uint64_t)rows_number(
        database_run(database,
                     "SELECT coalesce((SELECT number + max(count, 1) FROM bundles "
                     "ORDER BY number DESC), (SELECT number FROM floor))",
                     ""),
        0);
}

static void insert(Database *database, const Offer *offer)
{
    const Bundle *bundle = &offer->bundle;
    int64_t flags = (bundle->shares_file ? SHARES_FILE : 0) | (offer->is_screened ? SCREENED : 0) |
                    (offer->want != WANT_NOTHING ? AWAITED : 0) | (offer->is_lent ? LENT : 0) |
                    (offer->is_retry ? RETRY : 0);
    Span content = span_of_string(bundle->content);
    if (content.length <= LARGE_CONTENT) {
        database_run(database, "INSERT INTO bundles VALUES (?, ?, ?, ?, ?, ?)", "nnntts",
                     offer->number, bundle->count, flags, bundle->format->name, bundle->name,
                     content);
        return;
    }
    database_run(database, "INSERT INTO bundles VALUES (?, ?, ?, ?, ?, zeroblob(?))", "nnnttn",
                 offer->number, bundle->count, flags, bundle->format->name, bundle->name,
                 (int64_t)content.length);
    database_write_content(database, offer->number, content);
}

static bool store(Tray *tray, Deposit deposit, GError **error)
{
    LOCKED(tray);
    Database *database = use(tray, error);
    if (!database)
        return false;
    int64_t now = g_get_real_time();
    database_begin(database);
    uint64_t first = next_number(database);
    uint64_t next = first;
    for (size_t i = 0; i < deposit.count; i++) {
        Offer *offer = &deposit.offers[i];
        if (receipt_recall(database, offer, now))
            continue;
        offer->number = next;
        next += MAX(offer->bundle.count, 1);
        insert(database, offer);
        receipt_issue(database, offer, now);
    }
    for (size_t i = 0; i < deposit.bookmark_count; i++)
        bookmark_write(database, &deposit.bookmarks[i], now);

    if (first / MESSAGES_BETWEEN_CULLS != next / MESSAGES_BETWEEN_CULLS)
        receipts_drop_surplus(database);
    if (!tray->tidied_at || tray->used_at - tray->tidied_at > TIDYING_INTERVAL) {
        receipts_drop_expired(database, now);
        tray->tidied_at = tray->used_at;
    }
    if (!finish(tray, error))
        return false;
    if (deposit.count > 0)
        tray->last_number = next - 1;
    return true;
}

/* Repeats are announced too: the first may have been stored by a call that failed. */
bool tray_store(Tray *tray, Deposit deposit, GError **error)
{
    return store(tray, deposit, error) &&
           (deposit.count == 0 || announce(tray) || knock(tray, error));
}

bool tray_read_bookmark(Tray *tray, Span key, GString *value, GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    string_append_span(g_string_truncate(value, 0),
                       bookmark_read(tray->database, key, g_get_real_time()));
    return finish(tray, error);
}

bool tray_visit_bookmarks(Tray *tray, Span prefix, Span after, BookmarkVisitor visit, void *data,
                          GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    bookmarks_visit(tray->database, prefix, after, g_get_real_time(), visit, data);
    return finish(tray, error);
}

/* Taking */

static Batch batch_of(Rows *row)
{
    int64_t flags = rows_number(row, 2);
    return (Batch){
        .number = (uint64_t)rows_number(row, 0),
        .bundle = {.count = (uint64_t)rows_number(row, 1),
                   .format = format_named(rows_bytes(row, 3)),
                   .shares_file = flags & SHARES_FILE},
        .is_screened = flags & SCREENED,
        .is_lent = flags & LENT,
        .is_retry = flags & RETRY,
        .is_awaited = flags & AWAITED,
    };
}

static bool continues(const Batch *batch, const Batch *next)
{
    return batch->bundle.shares_file && next->bundle.shares_file &&
           batch->bundle.format == next->bundle.format && batch->is_screened == next->is_screened &&
           batch->is_awaited == next->is_awaited && batch->is_lent == next->is_lent &&
           batch->is_retry == next->is_retry && batch->number + batch->bundle.count == next->number;
}

static bool add_row(Database *database, GArray *batches, Rows *row, GError **error)
{
    Batch next = batch_of(row);
    Span name = rows_bytes(row, 4);
    if (!next.bundle.format || memchr(name.data, '/', name.length))
        return fail(error, TRAY_PATH " holds something that this smm does not know; if a later "
                                     "release wrote it, install that release again");
    Batch *last = batches->len ? &g_array_index(batches, Batch, batches->len - 1) : NULL;
    if (last && continues(last, &next)) {
        last->bundle.count += next.bundle.count;
    } else {
        next.bundle.content = g_string_new(NULL);
        next.bundle.name = span_dup(name);
        g_array_append_val(batches, next);
        last = &g_array_index(batches, Batch, batches->len - 1);
    }
    if (rows_number(row, 6) > LARGE_CONTENT)
        database_read_content(database, next.number, last->bundle.content);
    else
        string_append_span(last->bundle.content, rows_bytes(row, 5));
    return true;
}

bool tray_take(Tray *tray, uint64_t *taken, GArray *batches, bool *left_some, GError **error)
{
    LOCKED(tray);
    Database *database = use(tray, error);
    if (!database)
        return false;
    tray->has_news = false;
    uint64_t last = next_number(database) - 1;
    /* Only another tray than the one that was taken from can be behind. */
    Rows *row = database_run(
        database,
        "SELECT number, count, flags, format, name, iif(length(content) > ?, NULL, content), "
        "length(content) FROM bundles WHERE number > ? ORDER BY number",
        "nn", (int64_t)LARGE_CONTENT, last < *taken ? 0 : *taken);
    bool known = true;
    for (size_t size = 0;
         row && known && size < MOST_BYTES_TAKEN && batches->len < MOST_BATCHES_TAKEN;
         row = database_next(database, row)) {
        size += (size_t)rows_number(row, 6);
        known = add_row(database, batches, row, error);
    }
    *left_some = row != NULL;
    if (row)
        tray->has_news = true;
    uint64_t through = row ? (uint64_t)rows_number(row, 0) - 1 : last;
    if (!finish(tray, known ? error : NULL) || !known)
        return false;
    tray->last_number = last;
    *taken = through;
    return true;
}

bool tray_discard(Tray *tray, uint64_t taken, GError **error)
{
    LOCKED(tray);
    Database *database = use(tray, error);
    if (!database)
        return false;
    database_begin(database);
    uint64_t next = next_number(database);
    if (taken < next &&
        database_run(database, "SELECT 1 FROM bundles WHERE number <= ?", "n", taken)) {
        database_run(database, "UPDATE floor SET number = ?", "n", next);
        database_run(database, "DELETE FROM bundles WHERE number <= ?", "n", taken);
    }
    return finish(tray, error);
}

/* Outcomes */

bool tray_add_outcomes(Tray *tray, const GArray *outcomes, GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    database_begin(tray->database);
    receipts_add_outcomes(tray->database, outcomes);
    return finish(tray, error);
}

bool tray_read_outcome(Tray *tray, uint64_t number, Outcome *outcome, GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    receipt_read_outcome(tray->database, number, outcome);
    return finish(tray, error);
}

static void debt_clear(void *data)
{
    Debt *debt = data;
    g_clear_pointer(&debt->id, string_free);
    g_clear_pointer(&debt->answer, string_free);
    outcome_clear(&debt->outcome);
    g_clear_pointer(&debt->rejected, g_array_unref);
}

GArray *tray_read_debts(Tray *tray, const char *sender, uint64_t after, uint64_t through,
                        GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return NULL;
    g_autoptr(GArray) debts = g_array_new(false, false, sizeof(Debt));
    g_array_set_clear_func(debts, debt_clear);
    receipts_read_debts(tray->database, sender, after, through, debts);
    return finish(tray, error) ? g_steal_pointer(&debts) : NULL;
}

bool tray_settle_debts(Tray *tray, const char *sender, const uint64_t *numbers, size_t count,
                       GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    database_begin(tray->database);
    int64_t now = g_get_real_time();
    for (size_t i = 0; i < count; i++)
        receipt_settle(tray->database, sender, numbers[i], now);
    return finish(tray, error);
}

bool tray_read_oldest_owed(Tray *tray, const char *sender, GString *answer, GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    string_append_span(g_string_truncate(answer, 0), receipt_oldest_owed(tray->database, sender));
    return finish(tray, error);
}

bool tray_owes(Tray *tray, const char *sender, Span id, bool *owes, GError **error)
{
    LOCKED(tray);
    if (!use(tray, error))
        return false;
    *owes = receipt_is_owed(tray->database, sender, id);
    return finish(tray, error);
}
