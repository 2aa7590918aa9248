#include "link/channel_state.h"

#include "listen/loop.h"
#include "util/clock.h"
#include "util/locked.h"

#define CANCEL_CHECK_INTERVAL (200 * MILLISECOND)
#define MOMENT_FOR_A_REFUSAL (700 * MILLISECOND)

enum {
    LONGEST_CAUSE = 1000,
};

Channel *channel_ref(Channel *channel)
{
    return g_atomic_rc_box_acquire(channel);
}

static void clear(void *data)
{
    Channel *channel = data;
    g_queue_clear_full(&channel->frames, (GDestroyNotify)link_frame_free);
    g_clear_pointer(&channel->outgoing, string_free);
    outcome_clear(&channel->ending);
    g_cond_clear(&channel->changed);
    g_mutex_clear(&channel->lock);
}

void channel_unref(Channel *channel)
{
    g_atomic_rc_box_release_full(channel, clear);
}

static void pump_once(void *channel)
{
    channel_pump(channel);
    channel_unref(channel);
}

/* With the lock held: has the loop do what is due. */
static void channel_stir(Channel *channel)
{
    if (channel->is_posted || channel->is_closed)
        return;
    channel->is_posted = true;
    loop_post(pump_once, channel_ref(channel));
}

/* With the lock held. */
static void enqueue(Channel *channel, GString *bytes)
{
    if (channel->outgoing) {
        string_append_span(channel->outgoing, span_of_string(bytes));
        string_free(bytes);
    } else {
        channel->outgoing = bytes;
    }
    channel_stir(channel);
}

void channel_send(Channel *channel, FrameKind kind, Span body)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    frame_write(bytes, kind, body);
    LOCKED(channel);
    if (channel->ending.verdict != VERDICT_NONE)
        return;
    if ((kind == FRAME_ASK || kind == FRAME_PING) && !channel->asked_at)
        channel->asked_at = g_get_monotonic_time();
    enqueue(channel, g_steal_pointer(&bytes));
}

void channel_send_number(Channel *channel, FrameKind kind, uint64_t number)
{
    g_autoptr(GString) body = g_string_new(NULL);
    put_number(body, number);
    channel_send(channel, kind, span_of_string(body));
}

static GList *find(const Channel *channel, const char *kinds)
{
    GList *place = channel->frames.head;
    while (place && !strchr(kinds, (int)((const LinkFrame *)place->data)->kind))
        place = place->next;
    return place;
}

static LinkFrame *take(Channel *channel, const char *kinds)
{
    GList *place = find(channel, kinds);
    if (!place)
        return NULL;
    LinkFrame *frame = place->data;
    g_queue_delete_link(&channel->frames, place);
    channel->queued -= weight_of(frame);
    channel_stir(channel);
    return frame;
}

LinkFrame *channel_take(Channel *channel, const char *kinds)
{
    LOCKED(channel);
    return take(channel, kinds);
}

bool channel_has(Channel *channel, const char *kinds)
{
    LOCKED(channel);
    return find(channel, kinds) != NULL;
}

LinkFrame *channel_await(Channel *channel, const char *kinds, int64_t until,
                         const atomic_bool *cancelled)
{
    LOCKED(channel);
    for (;;) {
        LinkFrame *frame = take(channel, kinds);
        int64_t now = g_get_monotonic_time();
        if (frame || channel->ending.verdict != VERDICT_NONE || now >= until ||
            (cancelled && *cancelled))
            return frame;
        g_cond_wait_until(&channel->changed, &channel->lock,
                          MIN(until, now + CANCEL_CHECK_INTERVAL));
    }
}

int64_t channel_moved_at(Channel *channel)
{
    LOCKED(channel);
    return channel->moved_at;
}

bool channel_is_greeted(Channel *channel)
{
    LOCKED(channel);
    return channel->is_greeted;
}

void channel_end(Channel *channel, Verdict verdict, Span cause, bool is_refusal)
{
    if (channel->ending.verdict != VERDICT_NONE)
        return;
    GString *reason = g_string_new(NULL);
    text_append_printable(reason, (Span){cause.data, MIN(cause.length, LONGEST_CAUSE)});
    channel->ending = (Outcome){verdict, .reason = g_string_free(reason, false)};
    channel->was_refused = is_refusal;
    g_cond_broadcast(&channel->changed);
    channel_stir(channel);
}

void channel_refuse(Channel *channel, Verdict verdict, const char *cause)
{
    g_autoptr(GString) body = g_string_new(NULL);
    put_number(body, verdict);
    put_string(body, (Span){cause, MIN(strlen(cause), LONGEST_CAUSE)});
    LOCKED(channel);
    if (channel->ending.verdict != VERDICT_NONE)
        return;
    GString *bytes = g_string_new(NULL);
    frame_write(bytes, FRAME_REFUSAL, span_of_string(body));
    enqueue(channel, bytes);
    channel->is_parting = true;
    channel_end(channel, verdict, span_of(cause), true);
}

void channel_abandon(Channel *channel, const char *cause)
{
    LOCKED(channel);
    channel_end(channel, VERDICT_TRY_LATER, span_of(cause), false);
}

void channel_hang_up(Channel *channel)
{
    int64_t until = g_get_monotonic_time() + MOMENT_FOR_A_REFUSAL;
    g_mutex_lock(&channel->lock);
    while (channel->is_parting && !channel->is_closed &&
           g_cond_wait_until(&channel->changed, &channel->lock, until))
        continue;
    g_mutex_unlock(&channel->lock);
    loop_run((LoopTask)channel_close, channel);
}

bool channel_has_ended(Channel *channel, Outcome *failure)
{
    LOCKED(channel);
    if (failure && channel->ending.verdict != VERDICT_NONE)
        outcome_set(failure, channel->ending.verdict, "%s", channel->ending.reason);
    return channel->ending.verdict != VERDICT_NONE;
}

bool channel_was_refused(Channel *channel)
{
    LOCKED(channel);
    return channel->was_refused;
}

void channel_prove(Channel *channel)
{
    LOCKED(channel);
    channel->is_proven = true;
}

bool channel_deserves_another(Channel *channel)
{
    LOCKED(channel);
    return channel->is_proven && !channel->was_refused;
}
