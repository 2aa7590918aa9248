/* Hears what the broker sends, and says what it means when it fails. */
#include "broker/frames.h"

#include "broker/nodes.h"
#include "transport/quote.h"
#include "util/clock.h"
#include "util/take.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* A memory alarm often passes in a moment. */
#define LONGEST_ALARM (3 * SECOND)
#define LONGEST_PATIENCE (30 * SECOND)

/* rabbitmq-c sends and checks heartbeats only when it is called. */
#define LONGEST_WAIT (250 * MILLISECOND)

enum {
    MOST_FRAMES_AT_ONCE = 8192,
};

int64_t broker_patience(const Broker *broker)
{
    return MIN(broker->plan.line.timeout, LONGEST_PATIENCE);
}

bool broker_is_up(const Broker *broker)
{
    return broker->state && broker->failure.verdict == VERDICT_NONE;
}

bool broker_fail(Broker *broker, Verdict verdict, const char *format, ...)
{
    if (broker->failure.verdict != VERDICT_NONE)
        return false;
    va_list arguments;
    va_start(arguments, format);
    broker->failure = (Outcome){.verdict = verdict, .reason = g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    return false;
}

static bool fail_for_alarm(Broker *broker)
{
    return broker_fail(broker, VERDICT_TRY_LATER,
                       "the broker has an alarm, and takes no messages; give it more disk or "
                       "memory");
}

static bool lose(Broker *broker, const char *cause)
{
    if (broker->failure.verdict != VERDICT_NONE)
        return false;
    if (broker->plan.cancelled && *broker->plan.cancelled)
        return broker_fail(broker, VERDICT_TRY_LATER, "stopped before the broker had answered");
    if (broker->blocked_since)
        return fail_for_alarm(broker);
    broker->was_lost = true;
    node_shun(broker->node);
    return broker_fail(broker, VERDICT_TRY_LATER, "lost the broker at %s (%s); if this lasts, %s",
                       broker->node, cause,
                       broker->calling ? "look at its log"
                                       : "check the port, and whether it needs amqps://");
}

static bool quote_refusal(Broker *broker)
{
    outcome_quote(&broker->failure, &broker->plan.line, span_of(broker->refusal_text));
    return false;
}

static bool lose_by_refusal(Broker *broker)
{
    g_autofree char *cause = g_strdup_printf("it answered with code %u", broker->refusal);
    return lose(broker, cause) || quote_refusal(broker);
}

bool broker_fail_as_refused(Broker *broker)
{
    const char *prefix = broker->plan.key_prefix;
    switch (broker->refusal) {
    case AMQP_ACCESS_REFUSED:
    case AMQP_NOT_ALLOWED:
        broker->failed_step = STEP_CREDENTIALS;
        broker_fail(broker, VERDICT_SETUP_PROBLEM,
                    "the broker refused access (code %u); check the login and the virtual host "
                    "in %sURL, and that user's permissions",
                    broker->refusal, prefix);
        return quote_refusal(broker);
    case AMQP_PRECONDITION_FAILED:
    case AMQP_RESOURCE_LOCKED:
    case AMQP_NOT_IMPLEMENTED:
        broker_fail(broker, VERDICT_SETUP_PROBLEM,
                    "the broker refused (code %u); check %sQueue and the broker's settings",
                    broker->refusal, prefix);
        return quote_refusal(broker);
    default:
        return lose_by_refusal(broker);
    }
}

void broker_log_failure(const Broker *broker, const char *preface, const Outcome *failure)
{
    g_autofree char *own = reason_without_detail(failure->reason);
    log_line(broker->plan.log, "%s: %s", preface, own);
}

static void hear_close(Broker *broker, amqp_channel_t channel, unsigned code, amqp_bytes_t text)
{
    broker->refusal = code;
    g_free(broker->refusal_text);
    broker->refusal_text = span_dup(span_of_bytes(text));
    amqp_send_method(broker->state, channel,
                     channel ? AMQP_CHANNEL_CLOSE_OK_METHOD : AMQP_CONNECTION_CLOSE_OK_METHOD,
                     &(amqp_channel_close_ok_t){0});
    bool answers_a_call = broker->awaited && channel == broker->calling;
    if (answers_a_call && channel == CHANNEL_FOR_CALLS)
        broker->awaited = 0;
    else if (!answers_a_call && channel >= CHANNEL_OF_FIRST_QUEUE) /* as for a consumer's timeout */
        lose_by_refusal(broker);
    else
        broker_fail_as_refused(broker);
}

static void hear_fate(Broker *broker, uint64_t tag, bool with_earlier, Fate fate)
{
    GByteArray *fates = broker->fates;
    if (tag <= broker->forgotten || tag - broker->forgotten > fates->len)
        return;
    size_t last = tag - broker->forgotten - 1;
    for (size_t i = with_earlier ? broker->first_unknown : last; i <= last; i++)
        if (fates->data[i] == FATE_UNKNOWN)
            fates->data[i] = fate;
    while (broker->first_unknown < fates->len && fates->data[broker->first_unknown] != FATE_UNKNOWN)
        broker->first_unknown++;
}

static void expect_packet(Broker *broker, amqp_channel_t channel, uint64_t tag, amqp_bytes_t key)
{
    g_clear_pointer(&broker->arriving[channel], packet_free);
    broker->arriving[channel] = packet_new(channel, tag, key);
}

void broker_hear_method(Broker *broker, amqp_channel_t channel, amqp_method_t method)
{
    const union {
        amqp_basic_ack_t ack;
        amqp_basic_nack_t nack;
        amqp_basic_deliver_t deliver;
        amqp_basic_get_ok_t got;
        amqp_basic_return_t back;
        amqp_channel_close_t channel_close;
        amqp_connection_close_t close;
    } *as = method.decoded;
    switch (method.id) {
    case AMQP_BASIC_ACK_METHOD:
        hear_fate(broker, as->ack.delivery_tag, as->ack.multiple, FATE_CONFIRMED);
        break;
    case AMQP_BASIC_NACK_METHOD:
        hear_fate(broker, as->nack.delivery_tag, as->nack.multiple, FATE_REFUSED);
        break;
    case AMQP_BASIC_DELIVER_METHOD:
        expect_packet(broker, channel, as->deliver.delivery_tag, as->deliver.routing_key);
        break;
    case AMQP_BASIC_GET_OK_METHOD:
        expect_packet(broker, channel, as->got.delivery_tag, as->got.routing_key);
        break;
    case AMQP_BASIC_GET_EMPTY_METHOD:
        broker_fail(broker, VERDICT_TRY_LATER, "somebody else has emptied the queue");
        break;
    case AMQP_BASIC_RETURN_METHOD:
        expect_packet(broker, channel, 0, as->back.routing_key);
        break;
    case AMQP_BASIC_CANCEL_METHOD:
        lose(broker, "a queue was deleted, or its node is down");
        break;
    case AMQP_CONNECTION_BLOCKED_METHOD:
        broker->blocked_since = g_get_monotonic_time();
        break;
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
        broker->blocked_since = 0;
        break;
    case AMQP_CHANNEL_CLOSE_METHOD:
        hear_close(broker, channel, as->channel_close.reply_code, as->channel_close.reply_text);
        break;
    case AMQP_CONNECTION_CLOSE_METHOD:
        hear_close(broker, 0, as->close.reply_code, as->close.reply_text);
        break;
    default:
        break;
    }
    if (method.id == broker->awaited && channel == broker->calling) {
        broker->answer = method.decoded;
        broker->awaited = 0;
    }
}

static bool hear_content(Broker *broker, const amqp_frame_t *frame)
{
    Packet *packet = broker->arriving[frame->channel];
    if (!packet || !(frame->frame_type == AMQP_FRAME_HEADER
                         ? packet_take_header(packet, frame->payload.properties.raw,
                                              frame->payload.properties.body_size)
                         : packet->body != NULL))
        return false;
    if (frame->frame_type == AMQP_FRAME_BODY)
        string_append_span(packet->body, span_of_bytes(frame->payload.body_fragment));
    if (packet->body->len >= packet->size)
        g_queue_push_tail(frame->channel == CHANNEL_FOR_CONFIRMS ? &broker->returned
                                                                 : &broker->delivered,
                          g_steal_pointer(&broker->arriving[frame->channel]));
    return true;
}

/* Does not wait. */
static int hear_frame(Broker *broker)
{
    amqp_frame_t frame;
    int status = amqp_simple_wait_frame_noblock(broker->state, &frame, &(struct timeval){0});
    if (status != AMQP_STATUS_OK || frame.frame_type == AMQP_FRAME_HEARTBEAT)
        return status;
    if (frame.channel >= CHANNEL_COUNT)
        return AMQP_STATUS_BAD_AMQP_DATA;
    if (frame.frame_type != AMQP_FRAME_METHOD)
        return hear_content(broker, &frame) ? status : AMQP_STATUS_BAD_AMQP_DATA;
    broker_hear_method(broker, frame.channel, frame.payload.method);
    return status;
}

bool broker_heed_status(Broker *broker, int status)
{
    if (status == AMQP_STATUS_OK)
        return true;
    /* What the broker said last may be the cause. */
    while (broker_is_up(broker) && status != AMQP_STATUS_BAD_AMQP_DATA &&
           hear_frame(broker) == AMQP_STATUS_OK)
        continue;
    return lose(broker, amqp_error_string2(status));
}

/* Returns whether anything had come. */
static bool hear_all(Broker *broker)
{
    bool is_calling = broker->awaited;
    unsigned count = 0;
    amqp_maybe_release_buffers(broker->state);
    while (count < MOST_FRAMES_AT_ONCE && broker_is_up(broker) &&
           !(is_calling && !broker->awaited)) {
        int status = hear_frame(broker);
        if (status == AMQP_STATUS_TIMEOUT || !broker_heed_status(broker, status))
            break;
        count++;
    }
    return count > 0;
}

static bool listen_until(Broker *broker, int64_t until, struct pollfd other)
{
    int64_t now = g_get_monotonic_time();
    if (broker_is_up(broker) && !hear_all(broker) && broker_is_up(broker) && now < until) {
        struct pollfd watched[] = {{.fd = amqp_get_sockfd(broker->state), .events = POLLIN}, other};
        poll(watched, G_N_ELEMENTS(watched),
             (int)(MIN(until - now, LONGEST_WAIT) / MILLISECOND) + 1);
        hear_all(broker);
    }
    if (broker->blocked_since && now - broker->blocked_since > LONGEST_ALARM)
        fail_for_alarm(broker);
    return broker_is_up(broker);
}

bool broker_listen(Broker *broker, int64_t until, int signal)
{
    return listen_until(broker, until, (struct pollfd){.fd = signal, .events = POLLIN});
}

/* The tunnel hangs up if a write does not move, which ends either wait. */
bool broker_send_frames(Broker *broker, Span frames)
{
    struct pollfd room = {.fd = amqp_get_sockfd(broker->state), .events = POLLOUT};
    while (poll(&room, 1, 0) == 0 && listen_until(broker, NEVER, room))
        continue;
    /* No listening now: rabbitmq-c might put a heartbeat inside a frame. */
    while (frames.length > 0 && broker_is_up(broker)) {
        ssize_t sent = send(room.fd, frames.data, frames.length, MSG_NOSIGNAL);
        if (sent >= 0)
            frames = span_from(frames, (size_t)sent);
        else if (errno == EAGAIN)
            poll(&room, 1, -1);
        else
            broker_heed_status(broker, AMQP_STATUS_SOCKET_ERROR);
    }
    return broker_is_up(broker);
}
