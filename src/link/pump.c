/* A channel's life on the loop. */
#include "link/channel_state.h"

#include "listen/loop.h"
#include "listen/port.h"
#include "util/locked.h"

/* Closing on a peer that is still writing could destroy the refusal on its way to it. */
#define PARTING_TIME (10 * SECOND)
#define MEMORY_RETRY_TIME (50 * MILLISECOND)

enum {
    TICKS_IN_A_TIMEOUT = 4,
    TIMEOUTS_BETWEEN_PINGS = 5,
};

#define NOT_THE_LINK                                                                               \
    "the other end does not speak smm's link; check the port, and that both ends use TLS "         \
    "(smms://) or neither does"

static void tell_news(const Channel *channel)
{
    if (channel->news)
        channel->news(channel->news_data);
}

static void write_outgoing(Channel *channel)
{
    g_mutex_lock(&channel->lock);
    g_autoptr(GString) bytes = g_steal_pointer(&channel->outgoing);
    g_mutex_unlock(&channel->lock);
    if (!bytes)
        return;
    wire_write(channel->wire, span_of_string(bytes));
    channel->silent_since = g_get_monotonic_time();
}

/* The host may drop the last reference but the caller's. */
static void close_socket(Channel *channel)
{
    if (!channel->wire)
        return;
    write_outgoing(channel);
    g_clear_pointer(&channel->wire, wire_free);
    g_clear_pointer(&channel->timer, event_free);
    g_clear_pointer(&channel->partial, string_free);
    allowance_rest(&channel->allowance);
    allowance_set(&channel->allowance, 0);
    g_mutex_lock(&channel->lock);
    channel->is_closed = true;
    channel_end(channel, VERDICT_TRY_LATER, span_of("the link was closed"), false);
    g_cond_broadcast(&channel->changed);
    g_mutex_unlock(&channel->lock);
    tell_news(channel);
    if (channel->host.gone)
        channel->host.gone(channel->host.data);
}

void channel_close(Channel *channel)
{
    g_autoptr(Channel) held = channel_ref(channel);
    close_socket(held);
    LOCKED(held);
    g_queue_clear_full(&held->frames, (GDestroyNotify)link_frame_free);
    held->queued = 0;
}

static void set_timer(const Channel *channel, int64_t due_at)
{
    int64_t wait = MAX(due_at - g_get_monotonic_time(), 0);
    event_add(channel->timer, &(struct timeval){wait / SECOND, wait % SECOND});
}

static void part(Channel *channel)
{
    int64_t now = g_get_monotonic_time();
    if (!channel->parted_at) {
        channel->parted_at = now;
        tell_news(channel);
    }
    wire_set_reading(channel->wire, true);
    set_timer(channel, channel->parted_at + PARTING_TIME);
    if (now >= channel->parted_at + PARTING_TIME)
        close_socket(channel);
}

/* Returns when to look again. The end that dialled pings first, so the other seldom has to. */
static int64_t watch_silence(Channel *channel, int64_t asked_at)
{
    int64_t due_at;
    bool awaits_bytes = asked_at || channel->partial || !channel->peer_timeout;
    if (!channel->timeout)
        due_at = channel->opened_at + 2 * HANDSHAKE_TIME;
    else if (awaits_bytes)
        due_at = MAX(channel->heard_at, asked_at) + channel->timeout;
    else if (channel->host.gone)
        due_at = channel->heard_at + (TIMEOUTS_BETWEEN_PINGS + 1) * channel->peer_timeout +
                 channel->timeout;
    else
        due_at = channel->heard_at + TIMEOUTS_BETWEEN_PINGS * channel->timeout;

    if (g_get_monotonic_time() >= due_at && awaits_bytes)
        channel_abandon(channel, "nothing came over the link within Timeout; if this lasts, check "
                                 "the line and the other site");
    else if (g_get_monotonic_time() >= due_at)
        channel_send(channel, FRAME_PING, span_of(NULL));
    return due_at;
}

static void pace(Channel *channel, size_t queued, int64_t asked_at)
{
    int64_t now = g_get_monotonic_time();
    if (!channel->is_reading)
        channel->heard_at = now;
    bool has_room = queued <= frame_limit(channel->sends ? FRAME_OUTCOMES : FRAME_PACKET);
    if (!channel->sends)
        allowance_set(&channel->allowance, queued + span_of_string(channel->partial).length);
    if (!channel->partial)
        allowance_rest(&channel->allowance);
    channel->is_reading = has_room &&
                          wire_unwritten(channel->wire) <= frame_limit(FRAME_OUTCOMES) &&
                          allowance_may_grow(&channel->allowance);
    wire_set_reading(channel->wire, channel->is_reading);
    set_timer(channel,
              channel->is_reading ? watch_silence(channel, asked_at) : now + MEMORY_RETRY_TIME);
}

void channel_pump(Channel *channel)
{
    g_autoptr(Channel) held = channel_ref(channel);
    g_mutex_lock(&held->lock);
    held->is_posted = false;
    bool has_ended = held->ending.verdict != VERDICT_NONE, is_parting = held->is_parting;
    size_t queued = held->queued;
    int64_t asked_at = held->asked_at;
    g_mutex_unlock(&held->lock);
    if (!held->wire)
        return;
    write_outgoing(held);
    if (is_parting)
        part(held);
    else if (has_ended)
        close_socket(held);
    else
        pace(held, queued, asked_at);
}

/* What comes in */

static void hear_hello(Channel *channel, const LinkFrame *frame)
{
    Hello hello;
    g_autoptr(GError) error = NULL;
    if (!hello_read(span_of_string(frame->body), &hello, &error)) {
        channel_refuse(channel, VERDICT_SETUP_PROBLEM, error->message);
        return;
    }
    channel->peer_timeout = hello.timeout;
    if (channel->host.greeted)
        channel->host.greeted(channel->host.data, &hello);
    LOCKED(channel);
    channel->is_greeted = true;
}

static void hear_refusal(Channel *channel, const LinkFrame *frame)
{
    Fields fields = {.rest = span_of_string(frame->body)};
    bool needs_a_person = get_number(&fields) == VERDICT_SETUP_PROBLEM;
    g_autoptr(GString) cause = g_string_new("the other site says: ");
    string_append_span(cause, get_string(&fields));
    LOCKED(channel);
    channel_end(channel, needs_a_person ? VERDICT_SETUP_PROBLEM : VERDICT_TRY_LATER,
                span_of_string(cause), true);
}

/* Takes the frame over. */
static void hear(Channel *channel, LinkFrame *taken)
{
    g_autoptr(LinkFrame) frame = taken;
    if (frame->kind == FRAME_HELLO) {
        hear_hello(channel, frame);
    } else if (frame->kind == FRAME_REFUSAL) {
        hear_refusal(channel, frame);
    } else if (frame->kind == FRAME_PING) {
        channel_send(channel, FRAME_TICK, span_of(NULL));
    } else if (frame->kind != FRAME_TICK) {
        LOCKED(channel);
        channel->queued += weight_of(frame);
        g_queue_push_tail(&channel->frames, g_steal_pointer(&frame));
        g_cond_broadcast(&channel->changed);
    }
}

#define FROM_EITHER FRAME_REFUSAL, FRAME_PING, FRAME_TICK

static const char *kinds_expected(const Channel *channel)
{
    static const char first[] = {FRAME_HELLO, FRAME_REFUSAL, '\0'};
    static const char from_sender[] = {FROM_EITHER, FRAME_PACKET, FRAME_LARGE, FRAME_PIECE,
                                       FRAME_ASK,   FRAME_KEPT,   FRAME_IDLE,  '\0'};
    static const char from_receiver[] = {FROM_EITHER, FRAME_STORED, FRAME_HAVE,     FRAME_TOO_BIG,
                                         FRAME_WAIT,  FRAME_OWED,   FRAME_OUTCOMES, '\0'};
    if (!channel->peer_timeout)
        return first;
    return channel->sends ? from_receiver : from_sender;
}

/* Returns whether the bytes show work going on, and not merely that the peer is there. */
static bool cut_frames(Channel *channel, Span bytes)
{
    bool has_moved = false;
    while (bytes.length > 0 && !channel_has_ended(channel, NULL)) {
        LinkFrame *frame;
        g_autoptr(GError) error = NULL;
        if (!channel->partial)
            channel->silent_since = channel->heard_at;
        if (frame_read(&channel->partial, &bytes, kinds_expected(channel), &frame, &error)) {
            has_moved |= !frame || !strchr(KINDS(FRAME_PING, FRAME_ASK, FRAME_OWED), frame->kind);
            if (frame)
                hear(channel, frame);
        } else if (channel->peer_timeout) {
            channel_refuse(channel, VERDICT_TRY_LATER, error->message);
        } else {
            channel_refuse(channel, VERDICT_SETUP_PROBLEM, NOT_THE_LINK);
        }
    }
    return has_moved;
}

static void on_broken(void *data, const char *cause)
{
    g_autoptr(Channel) channel = channel_ref(data);
    g_autofree char *sentence = g_strdup_printf(
        "the link broke (%s); if this lasts, check the line%s", cause,
        channel->peer_timeout ? "" : ", and that both ends use TLS or neither does");
    channel_abandon(channel, sentence);
    close_socket(channel);
}

/* The peer cannot see how much of what it wrote is still in a kernel or a proxy; ticks tell it. */
static void on_received(void *data, Span bytes)
{
    Channel *channel = data;
    if (bytes.length == 0) {
        on_broken(channel, "the other end hung up");
        return;
    }
    int64_t now = channel->heard_at = g_get_monotonic_time();
    bool has_moved = cut_frames(channel, bytes);
    if (channel->partial && channel->peer_timeout &&
        now - channel->silent_since > channel->peer_timeout / TICKS_IN_A_TIMEOUT)
        channel_send(channel, FRAME_TICK, span_of(NULL));

    g_mutex_lock(&channel->lock);
    channel->is_proven |= channel->asked_at > channel->opened_at + channel->timeout;
    channel->asked_at = 0;
    if (has_moved)
        channel->moved_at = now;
    bool has_news = channel->frames.length > 0 || !channel->partial;
    g_mutex_unlock(&channel->lock);
    if (has_news)
        tell_news(channel);
    channel_pump(channel);
}

static void on_timer(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *channel)
{
    channel_pump(channel);
}

static void on_ready(void *channel)
{
    channel_pump(channel);
}

static const WireHandlers handlers = {on_ready, on_received, on_ready, on_broken};

/* Pings are rarer than the kernel's keep-alives, and pass through proxies. */
static Channel *channel_new(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){0}, sizeof(int));
    Channel *channel = g_atomic_rc_box_new0(Channel);
    g_mutex_init(&channel->lock);
    g_cond_init(&channel->changed);
    channel->timer = evtimer_new(loop_base(), on_timer, channel);
    channel->opened_at = channel->moved_at = g_get_monotonic_time();
    return channel;
}

Channel *channel_answer(int fd, SSL *tls, ChannelHost host)
{
    Channel *channel = channel_new(fd);
    if (tls)
        SSL_set_max_send_fragment(tls, LONGEST_RECORD);
    channel->host = host;
    channel->wire = wire_new(fd, tls, &handlers, channel);
    return channel;
}

Channel *channel_of_call(int fd, WireCarrier carrier, const Hello *own)
{
    Channel *channel = channel_new(fd);
    channel->wire = wire_new_carried(fd, carrier, &handlers, channel);
    channel_greet(channel, own);
    return channel;
}

void channel_greet(Channel *channel, const Hello *own)
{
    channel->sends = own->sends;
    channel->timeout = own->timeout;
    g_autoptr(GString) body = hello_write(own);
    channel_send(channel, FRAME_HELLO, span_of_string(body));
}

void channel_watch(Channel *channel, void (*news)(void *data), void *data)
{
    channel->news = news;
    channel->news_data = data;
}
