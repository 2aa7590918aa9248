#include "transport/link_tether.h"

#include "link/switchboard.h"
#include "listen/loop.h"
#include "transport/line.h"
#include "util/locked.h"

struct Tether {
    Extension extension;
    const Destination *destination;
    Log *log;
    Waker summons;

    GMutex lock;
    GCond changed;
    Channel *channel;
    bool is_dialling;
    bool has_failed;    /* so the folder may be waiting for its next retry */
    bool has_said_idle; /* and has had no work since */
    char *clash;        /* why the last caller was turned away */
};

static Hello hello_for(const Destination *to)
{
    return hello_of(true, to->has_stylesheet ? NULL : to->format, to->charset, to->timeout);
}

Dialling tether_dialling(const Destination *destination)
{
    Dialling dialling = {destination->url, destination, hello_for(destination)};
    dialling.hello.site = span_of(destination->user_id);
    dialling.hello.password = span_of(destination->password);
    return dialling;
}

static bool is_up(const Tether *tether)
{
    return tether->channel && !channel_has_ended(tether->channel, NULL);
}

/* Being called */

static void note_call(Tether *tether, Channel *channel, const char *clash)
{
    g_mutex_lock(&tether->lock);
    g_autoptr(Channel) former = channel ? g_steal_pointer(&tether->channel) : NULL;
    if (channel)
        tether->channel = channel_ref(channel);
    tether->has_said_idle = false;
    g_free(tether->clash);
    tether->clash = clash ? text_printable(clash) : NULL;
    g_cond_broadcast(&tether->changed);
    g_mutex_unlock(&tether->lock);
    if (former)
        channel_refuse(former, VERDICT_TRY_LATER, SUPERSEDED);
    waker_wake(tether->summons);
}

static void ring(Extension *extension, Channel *channel, G_GNUC_UNUSED const char *site)
{
    note_call((Tether *)extension, channel, NULL);
}

static void clash(Extension *extension, const char *cause)
{
    note_call((Tether *)extension, NULL, cause);
}

typedef struct {
    Tether *tether;
    GError **error;
} Joining;

static void join(void *data)
{
    Tether *tether = ((Joining *)data)->tether;
    const Access *access = tether->destination->called_at;
    if (switchboard_join(&tether->extension, access, tether->log, ((Joining *)data)->error))
        log_line(tether->log, "waiting for the other site's calls on %s", access->address);
}

/* With the lock held. */
static void await_change(Tether *tether)
{
    g_cond_wait_until(&tether->changed, &tether->lock,
                      g_get_monotonic_time() + LINE_CANCEL_CHECK_INTERVAL);
}

static void await_call(Tether *tether, const atomic_bool *cancelled, Outcome *failure)
{
    int64_t deadline = g_get_monotonic_time() + tether->destination->timeout;
    while (!is_up(tether) && !tether->clash && !*cancelled && g_get_monotonic_time() < deadline)
        await_change(tether);
    if (!is_up(tether) && tether->clash)
        outcome_set(failure, VERDICT_SETUP_PROBLEM, "%s", tether->clash);
    else if (!is_up(tether))
        outcome_set(failure, VERDICT_TRY_LATER,
                    "the other site has not called; sending goes on as soon as it does");
}

/* Dialling */

static void dial(Tether *tether, const atomic_bool *cancelled, Outcome *failure)
{
    while (tether->is_dialling && !*cancelled)
        await_change(tether);
    if (*cancelled)
        outcome_set(failure, VERDICT_TRY_LATER, "sending was stopped");
    if (*cancelled || is_up(tether))
        return;
    tether->is_dialling = true;
    g_autoptr(Channel) former = g_steal_pointer(&tether->channel);
    g_mutex_unlock(&tether->lock);
    if (former)
        channel_hang_up(former);
    Dialling dialling = tether_dialling(tether->destination);
    Channel *channel = link_dial(&dialling, cancelled, failure);
    g_mutex_lock(&tether->lock);
    tether->channel = channel;
    tether->is_dialling = false;
    g_cond_broadcast(&tether->changed);
}

/* Either way */

void *tether_attach(const Destination *destination, Log *log, Waker summons, GError **error)
{
    if (!loop_hold(error))
        return NULL;
    Tether *tether = g_new(Tether, 1);
    *tether = (Tether){.extension = {hello_for(destination), .ring = ring, .clash = clash},
                       .destination = destination,
                       .log = log,
                       .summons = summons};
    g_mutex_init(&tether->lock);
    g_cond_init(&tether->changed);
    if (destination->called_at)
        loop_run(join, &(Joining){tether, error});
    if (destination->called_at && !tether->extension.tenant)
        g_clear_pointer(&tether, tether_detach);
    return tether;
}

void tether_detach(void *data)
{
    Tether *tether = data;
    if (tether->extension.tenant)
        loop_run((LoopTask)switchboard_leave, &tether->extension);
    if (tether->channel)
        channel_hang_up(tether->channel);
    g_clear_pointer(&tether->channel, channel_unref);
    loop_release();
    g_cond_clear(&tether->changed);
    g_mutex_clear(&tether->lock);
    g_free(tether->clash);
    g_free(tether);
}

/* A call that came just before a failure was noted has ended no wait, so it summons again. */
void tether_rest(void *data)
{
    Tether *tether = data;
    LOCKED(tether);
    if (!tether->destination->called_at || !is_up(tether) || tether->has_said_idle)
        return;
    if (tether->has_failed)
        waker_wake(tether->summons);
    else
        channel_send(tether->channel, FRAME_IDLE, span_of(NULL));
    tether->has_said_idle = !tether->has_failed;
    tether->has_failed = false;
}

static Channel *get_channel(Tether *tether, const atomic_bool *cancelled, Outcome *failure)
{
    LOCKED(tether);
    tether->has_failed = tether->has_said_idle = false;
    (tether->destination->called_at ? await_call : dial)(tether, cancelled, failure);
    return failure->verdict == VERDICT_NONE ? channel_ref(tether->channel) : NULL;
}

static bool is_superseded(Tether *tether, const Channel *channel)
{
    LOCKED(tether);
    return tether->destination->called_at && tether->channel != channel;
}

bool tether_use(const SessionOptions *options, ChannelWork work, void *data, Outcome *failure)
{
    Tether *tether = options->shared;
    if (!tether) {
        outcome_set(failure, VERDICT_TRY_LATER, "the link has not started yet");
        return false;
    }
    while (failure->verdict == VERDICT_NONE) {
        g_autoptr(Channel) channel = get_channel(tether, options->cancelled, failure);
        if (!channel)
            break;
        if (work(channel, data))
            return true;
        if (*options->cancelled)
            outcome_set(failure, VERDICT_TRY_LATER, "sending was stopped before a reply came");
        else if (!channel_deserves_another(channel) && !is_superseded(tether, channel))
            channel_has_ended(channel, failure);
    }
    LOCKED(tether);
    tether->has_failed = true;
    return false;
}
