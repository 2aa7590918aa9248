#include "alert/alerts.h"

#include "alert/channel.h"
#include "daemon/process.h"
#include "report/board.h"
#include "util/bell.h"
#include "util/clock.h"

#define LONGEST_PAUSE (10 * MINUTE)
#define TIME_TO_STOP (2 * SECOND)

/* Of a channel that has failed. */
typedef struct {
    int64_t pause;
    int64_t due; /* on the monotonic clock */
} Retry;

struct Alerts {
    const AlertSettings *settings;
    Notify notify;
    Board *board;
    GHashTable *dossiers; /* by path; kept when a folder goes, as a mount may come back */
    Retry retries[CHANNEL_COUNT];

    GThread *thread;
    atomic_bool cancelled;
    Bell stop;
    Bell stopped;
};

static Alerts *alerts_new(const AlertSettings *settings, const char *const *roots, Notify notify)
{
    Alerts *alerts = g_new0(Alerts, 1);
    alerts->settings = settings;
    alerts->notify = notify;
    alerts->board = board_new(roots);
    alerts->dossiers =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)dossier_free);
    bell_init(&alerts->stop);
    bell_init(&alerts->stopped);
    return alerts;
}

static void alerts_free(Alerts *alerts)
{
    board_free(alerts->board);
    g_hash_table_unref(alerts->dossiers);
    bell_clear(&alerts->stop);
    bell_clear(&alerts->stopped);
    g_free(alerts);
}

static Dossier *dossier_of(Alerts *alerts, const char *path)
{
    Dossier *dossier = g_hash_table_lookup(alerts->dossiers, path);
    if (!dossier) {
        dossier = dossier_new(path);
        g_hash_table_insert(alerts->dossiers, dossier->path, dossier);
    }
    return dossier;
}

static void put_off(Alerts *alerts, unsigned channel, const char *cause)
{
    Retry *retry = &alerts->retries[channel];
    if (!retry->pause && !atomic_load(&alerts->cancelled)) {
        g_autofree char *sentence = g_strdup_printf(
            "an alert by %s failed, and will be retried: %s", channels[channel]->name, cause);
        alerts->notify(sentence);
    }
    retry->pause = MIN(MAX(2 * retry->pause, alerts->settings->interval), LONGEST_PAUSE);
    retry->due = g_get_monotonic_time() + retry->pause;
}

static void tell(Alerts *alerts, unsigned channel, const GPtrArray *dossiers)
{
    if (g_get_monotonic_time() < alerts->retries[channel].due || atomic_load(&alerts->cancelled))
        return;
    g_autoptr(Letter) letter = letter_new(dossiers, 1U << channel);
    if (!letter)
        return;
    g_autoptr(GError) error = NULL;
    if (!channels[channel]->send((Dispatch){letter, alerts->settings, &alerts->cancelled},
                                 &error)) {
        put_off(alerts, channel, error->message);
        return;
    }
    alerts->retries[channel] = (Retry){0};
    for (unsigned i = 0; i < dossiers->len; i++)
        dossier_settle(dossiers->pdata[i], 1U << channel);
}

/* Returns all the dossiers, borrowed, with trouble first. */
static GPtrArray *update(Alerts *alerts, ServeMode mode)
{
    unsigned audience = channels_in_use(alerts->settings);
    g_autoptr(GPtrArray) all = board_read(alerts->board, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *dossiers = g_ptr_array_new();
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        Dossier *dossier = dossier_of(alerts, facts->path);
        if ((mode == SERVE_ONCE && facts->served) || !g_hash_table_add(seen, dossier))
            continue;
        dossier_update(dossier, facts, alerts->settings, audience);
        g_ptr_array_add(dossiers, dossier);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, alerts->dossiers);
    for (void *dossier; g_hash_table_iter_next(&each, NULL, &dossier);) {
        if (g_hash_table_contains(seen, dossier))
            continue;
        dossier_miss(dossier, audience);
        g_ptr_array_add(dossiers, dossier);
    }
    return dossiers;
}

/* Telling comes before saving, since the disk may be what there is to tell of. */
static void look(Alerts *alerts, ServeMode mode)
{
    g_autoptr(GPtrArray) dossiers = update(alerts, mode);
    for (unsigned channel = 0; channel < CHANNEL_COUNT; channel++)
        tell(alerts, channel, dossiers);
    for (unsigned i = 0; i < dossiers->len; i++)
        dossier_save(dossiers->pdata[i]);
}

/* It waits first: by then the folders are served, or this smm has found them taken and left. */
static void *keep_watch(void *data)
{
    Alerts *alerts = data;
    process_block_signals();
    while (!bell_wait(&alerts->stop, g_get_monotonic_time() + alerts->settings->interval))
        look(alerts, SERVE_FOR_EVER);
    bell_ring(&alerts->stopped, 1);
    return NULL;
}

Alerts *alerts_start(const AlertSettings *settings, const char *const *roots, Notify notify)
{
    if (!channels_in_use(settings))
        return NULL;
    Alerts *alerts = alerts_new(settings, roots, notify);
    alerts->thread = g_thread_try_new("alerts", keep_watch, alerts, NULL);
    if (alerts->thread)
        return alerts;
    notify("there will be no alerts, for want of a thread; raise this user's limit on processes");
    alerts_free(alerts);
    return NULL;
}

bool alerts_stop(Alerts *alerts)
{
    if (!alerts)
        return true;
    atomic_store(&alerts->cancelled, true);
    bell_ring(&alerts->stop, 1);
    if (!bell_wait(&alerts->stopped, g_get_monotonic_time() + TIME_TO_STOP))
        return false;
    g_thread_join(alerts->thread);
    alerts_free(alerts);
    return true;
}

void alerts_look_once(const AlertSettings *settings, const char *const *roots, Notify notify)
{
    if (!channels_in_use(settings))
        return;
    Alerts *alerts = alerts_new(settings, roots, notify);
    look(alerts, SERVE_ONCE);
    alerts_free(alerts);
}

bool alerts_test(const AlertSettings *settings, GString *report)
{
    bool well = channels_in_use(settings) != 0;
    if (!well)
        g_string_append(report,
                        "alerts: no channel; set mail_to, webhook or command in [alerts]\n");
    g_autoptr(Letter) letter = letter_new_test();
    for (unsigned i = 0; i < CHANNEL_COUNT; i++) {
        g_autoptr(GError) error = NULL;
        if (!channels[i]->is_set(settings))
            continue;
        bool sent = channels[i]->send((Dispatch){letter, settings, NULL}, &error);
        g_string_append_printf(report, "alert by %s: %s", channels[i]->name,
                               sent ? "sent" : "failed: ");
        text_append_printable(report, span_of(sent ? "" : error->message));
        g_string_append_c(report, '\n');
        well &= sent;
    }
    return well;
}
