#include "alert/alerts.h"

#include "alert/channel.h"
#include "daemon/process.h"
#include "report/board.h"
#include "util/bell.h"
#include "util/clock.h"

#define LONGEST_PAUSE (10 * MINUTE)
#define TIME_TO_STOP (2 * SECOND)

/* The bell's other flags are the bits of the channels whose carriers are back. */
#define STOP (1U << CHANNEL_COUNT)

/* Takes one letter at a time through one channel, on a thread, so that none waits for another. */
typedef struct {
    Alerts *alerts;
    unsigned channel;
    Letter *letter; /* on its way, or NULL */
    GThread *thread;
    GError *error;

    /* After a failure. */
    int64_t pause;
    int64_t due; /* on the monotonic clock */
} Carrier;

struct Alerts {
    const AlertSettings *settings;
    Notify notify;
    Board *board;
    GHashTable *dossiers; /* by path; kept when a folder goes, as a mount may come back */
    GPtrArray *in_order;  /* the same, borrowed, with trouble first */
    Carrier carriers[CHANNEL_COUNT];

    GThread *thread;
    atomic_bool cancelled;
    Bell bell;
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
    alerts->in_order = g_ptr_array_new();
    for (unsigned i = 0; i < CHANNEL_COUNT; i++)
        alerts->carriers[i] = (Carrier){.alerts = alerts, .channel = i};
    bell_init(&alerts->bell);
    bell_init(&alerts->stopped);
    return alerts;
}

static void alerts_free(Alerts *alerts)
{
    board_free(alerts->board);
    g_hash_table_unref(alerts->dossiers);
    g_ptr_array_unref(alerts->in_order);
    bell_clear(&alerts->bell);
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

static void *carry(void *data)
{
    Carrier *carrier = data;
    Alerts *alerts = carrier->alerts;
    Dispatch dispatch = {carrier->letter, alerts->settings, &alerts->cancelled};
    channels[carrier->channel]->send(dispatch, &carrier->error);
    bell_ring(&alerts->bell, 1U << carrier->channel);
    return NULL;
}

static void send_off(Alerts *alerts, Carrier *carrier)
{
    if (carrier->letter || g_get_monotonic_time() < carrier->due || atomic_load(&alerts->cancelled))
        return;
    carrier->letter = letter_new(alerts->in_order, 1U << carrier->channel);
    if (!carrier->letter)
        return;
    for (unsigned i = 0; i < alerts->in_order->len; i++)
        dossier_post(alerts->in_order->pdata[i], 1U << carrier->channel);
    carrier->thread = g_thread_try_new("alert", carry, carrier, NULL);
    if (!carrier->thread)
        carry(carrier);
}

static void put_off(Alerts *alerts, Carrier *carrier)
{
    if (!carrier->pause && !atomic_load(&alerts->cancelled)) {
        g_autofree char *sentence =
            g_strdup_printf("an alert by %s failed, and will be retried: %s",
                            channels[carrier->channel]->name, carrier->error->message);
        alerts->notify(sentence);
    }
    carrier->pause = MIN(MAX(2 * carrier->pause, alerts->settings->interval), LONGEST_PAUSE);
    carrier->due = g_get_monotonic_time() + carrier->pause;
}

static void take_back(Alerts *alerts, Carrier *carrier)
{
    g_clear_pointer(&carrier->thread, g_thread_join);
    g_clear_pointer(&carrier->letter, letter_free);
    for (unsigned i = 0; i < alerts->in_order->len; i++)
        dossier_settle(alerts->in_order->pdata[i], 1U << carrier->channel, !carrier->error);
    if (carrier->error)
        put_off(alerts, carrier);
    else
        carrier->pause = 0;
    g_clear_error(&carrier->error);
}

static void save(Alerts *alerts)
{
    for (unsigned i = 0; i < alerts->in_order->len; i++)
        dossier_save(alerts->in_order->pdata[i]);
}

/* Waits for the bell, and takes back the carriers that rang it. Returns its flags. */
static unsigned answer_bell(Alerts *alerts, int64_t until)
{
    unsigned flags = bell_wait(&alerts->bell, until);
    for (unsigned i = 0; i < CHANNEL_COUNT; i++)
        if (flags & 1U << i)
            take_back(alerts, &alerts->carriers[i]);
    if (flags & ~STOP)
        save(alerts);
    return flags;
}

static void wait_for_carriers(Alerts *alerts)
{
    for (unsigned i = 0; i < CHANNEL_COUNT; i++)
        while (alerts->carriers[i].letter)
            answer_bell(alerts, g_get_monotonic_time() + HOUR);
}

static void update(Alerts *alerts, ServeMode mode)
{
    unsigned audience = channels_in_use(alerts->settings);
    g_autoptr(GPtrArray) all = board_read(alerts->board, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *dossiers = alerts->in_order;
    g_ptr_array_set_size(dossiers, 0);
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
}

/* Telling comes before saving, since the disk may be what there is to tell of. */
static void look(Alerts *alerts, ServeMode mode)
{
    update(alerts, mode);
    for (unsigned i = 0; i < CHANNEL_COUNT; i++)
        send_off(alerts, &alerts->carriers[i]);
    save(alerts);
}

/* It waits first: by then the folders are served, or this smm has found them taken and left. */
static void *keep_watch(void *data)
{
    Alerts *alerts = data;
    process_block_signals();
    int64_t due = g_get_monotonic_time() + alerts->settings->interval;
    while (!(answer_bell(alerts, due) & STOP)) {
        if (g_get_monotonic_time() < due)
            continue;
        look(alerts, SERVE_FOR_EVER);
        due = g_get_monotonic_time() + alerts->settings->interval;
    }
    wait_for_carriers(alerts);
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
    bell_ring(&alerts->bell, STOP);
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
    wait_for_carriers(alerts);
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
