#include "transport/mllp.h"

#include "format/charset.h"
#include "transport/line_trouble.h"
#include "transport/mllp_reply.h"
#include "transport/mllp_socket.h"
#include "transport/parcel.h"
#include "util/clock.h"

#define APPLICATION_ACK_WAIT (3 * SECOND)
#define SHORT_WAIT SECOND
#define NO_WAIT 0

typedef struct {
    Session session;
    MllpSocket socket;
    MllpReply *reply;
} MllpSession;

static Session *mllp_open(const SessionOptions *options)
{
    MllpSession *mllp = g_new0(MllpSession, 1);
    mllp->session.transport = options->destination->transport;
    mllp->socket.line.options = *options;
    mllp->reply = mllp_reply_new(options->destination, options->log);
    return &mllp->session;
}

static void hang_up(MllpSession *mllp)
{
    mllp_socket_close(&mllp->socket);
    mllp_reply_forget_socket(mllp->reply);
}

/* Takes in what came while no answer was due. CURLE_OK means that the socket is alive, and is
 * between frames. */
static CURLcode drain(MllpSession *mllp)
{
    CURLcode code;
    for (Span frame; (code = mllp_socket_read(&mllp->socket, &frame, NO_WAIT)) == CURLE_OK;)
        mllp_reply_add(mllp->reply, frame);
    if (code != CURLE_OPERATION_TIMEDOUT)
        return code;
    return mllp->socket.reader.in_frame ? CURLE_PARTIAL_FILE : CURLE_OK;
}

static bool is_hang_up(CURLcode code)
{
    return code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR;
}

/* For a socket that failed before anything was written to it. */
static Step judge_approach(const MllpSession *mllp, CURLcode code, bool connected, Outcome *outcome)
{
    const Line *line = &mllp->socket.line;
    /* This is how a refused client certificate is known when libcurl has not seen the alert. */
    if (connected && is_hang_up(code) && line->handshake.certificate_asked)
        code = CURLE_SEND_ERROR;
    LineFailure failure = line_failure(line, code, connected);
    Step step = line_judge_failure(&failure, outcome);
    bool handshake_failed = code == CURLE_SSL_CONNECT_ERROR || code == CURLE_OPERATION_TIMEDOUT;
    if (!connected && handshake_failed && line_is_https(line))
        outcome_set(outcome, outcome->verdict,
                    "%s; https:// means TLS, though the Java SMM sent plain text: if the registry "
                    "has no TLS on this port, write mllp://",
                    outcome->reason);
    return step;
}

/* How long after the first answer the reply may still grow; NEVER if it is not whole yet. */
static int64_t patience(const MllpSession *mllp)
{
    switch (mllp_reply_awaiting(mllp->reply)) {
    case AWAITING_ANSWER:
        return NEVER;
    case AWAITING_APPLICATION_ACK:
        return APPLICATION_ACK_WAIT;
    case AWAITING_CONTROL_ID:
        return SHORT_WAIT;
    default:
        return NO_WAIT;
    }
}

/* Reads until nothing more is expected, and returns what ended the reading. */
static CURLcode read_reply(MllpSession *mllp, int64_t deadline)
{
    int64_t answered_at = NEVER;
    for (;;) {
        int64_t wait = patience(mllp);
        if (wait != NEVER)
            answered_at = MIN(answered_at, g_get_monotonic_time());
        int64_t until = wait == NEVER ? deadline : MIN(deadline, answered_at + wait);

        Span frame;
        CURLcode code = mllp_socket_read(&mllp->socket, &frame, until);
        /* A frame that has begun may be what was awaited, or an update. */
        if (code == CURLE_OPERATION_TIMEDOUT && mllp->socket.reader.in_frame && wait != NEVER)
            code = mllp_socket_read(&mllp->socket, &frame,
                                    wait ? deadline : MIN(deadline, answered_at + SHORT_WAIT));
        if (code != CURLE_OK)
            return code;
        mllp_reply_add(mllp->reply, frame);
    }
}

static bool is_answered(const MllpSession *mllp, CURLcode ending)
{
    Awaiting awaiting = mllp_reply_awaiting(mllp->reply);
    bool cut_short = mllp->socket.reader.in_frame || ending == CURLE_ABORTED_BY_CALLBACK ||
                     ending == CURLE_FILESIZE_EXCEEDED;
    return awaiting == AWAITING_NOTHING || (awaiting != AWAITING_ANSWER && !cut_short);
}

static void judge_silence(MllpSession *mllp, CURLcode ending, Outcome *outcome)
{
    const MllpReader *reader = &mllp->socket.reader;
    bool is_whole = !reader->in_frame && ending != CURLE_ABORTED_BY_CALLBACK;
    if (ending == CURLE_FILESIZE_EXCEEDED) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply is too large: smm reads at most %d MB; check the URL, or ask the "
                    "registry what it sent",
                    MLLP_MAX_REPLY_MEGABYTES);
        outcome->suspect = true;
    } else if (is_whole && mllp_reply_judge(mllp->reply, outcome)) {
        return;
    } else if (is_whole && reader->stray_bytes > 0) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply is not in an MLLP frame, so it acknowledges nothing; check Type, "
                    "the URL's port, and whether the URL should start with mllps://");
        outcome->suspect = true;
    } else if (ending == CURLE_OPERATION_TIMEDOUT && !outcome->transmitted) {
        outcome_set(outcome, VERDICT_TRY_LATER,
                    "timed out while the server was not reading the message; if the registry is "
                    "just slow, raise Timeout");
    } else {
        bool is_cut = reader->in_frame && is_hang_up(ending);
        LineFailure failure =
            line_failure(&mllp->socket.line, is_cut ? CURLE_PARTIAL_FILE : ending, true);
        line_judge_failure(&failure, outcome);
    }
}

/* Gives the parcel a verdict. Returns whether that is only because the peer hung up unheard. */
static bool exchange(MllpSession *mllp, Parcel *parcel, int64_t deadline)
{
    Outcome *outcome = &parcel->outcome;
    Span text = span_of_string(parcel->message->text);
    mllp_reply_begin(mllp->reply, text);
    CURLcode ending = mllp_socket_write(&mllp->socket, text, deadline);
    outcome->transmitted = ending == CURLE_OK;
    if (outcome->transmitted)
        ending = read_reply(mllp, deadline);

    bool answered = is_answered(mllp, ending);
    bool dropped = !answered && is_hang_up(ending) && !mllp->socket.reader.in_frame;
    if (answered)
        mllp_reply_judge(mllp->reply, outcome);
    else
        judge_silence(mllp, ending, outcome);
    if (answered && ending == CURLE_OPERATION_TIMEDOUT)
        mllp_reply_stop_awaiting(mllp->reply);
    else
        mllp_reply_forget_peer(mllp->reply);
    mllp_reply_end(mllp->reply);
    if (!answered || ending != CURLE_OPERATION_TIMEDOUT)
        hang_up(mllp);
    return dropped;
}

static void warn_of_duplicate(const MllpSession *mllp, const Parcel *parcel)
{
    if (parcel->outcome.transmitted)
        line_warn_of_duplicate(&mllp->socket.line, parcel->message->control_id);
}

static void exchange_on_new_socket(MllpSession *mllp, Parcel *parcel, int64_t deadline)
{
    hang_up(mllp);
    CURLcode code = mllp_socket_connect(&mllp->socket);
    bool connected = code == CURLE_OK;
    if (connected)
        code = drain(mllp);
    if (code != CURLE_OK) {
        judge_approach(mllp, code, connected, &parcel->outcome);
        hang_up(mllp);
        return;
    }
    exchange(mllp, parcel, deadline);
    if (parcel->outcome.verdict == VERDICT_TRY_LATER)
        warn_of_duplicate(mllp, parcel);
}

static bool can_keep_socket(MllpSession *mllp, Span text)
{
    if (!mllp_socket_is_open(&mllp->socket))
        return false;
    if (drain(mllp) == CURLE_OK)
        return mllp_reply_can_tell_apart(mllp->reply, text);
    mllp_reply_forget_peer(mllp->reply);
    return false;
}

static void deliver_one(MllpSession *mllp, Parcel *parcel)
{
    Outcome *outcome = &parcel->outcome;
    Span text = span_of_string(parcel->message->text);
    size_t offset;
    if (mllp_find_frame_byte(text, &offset)) {
        g_autofree char *byte = message_describe_byte(parcel->message, text, offset);
        outcome_set(outcome, VERDICT_REJECTED,
                    "%s marks the start or end of a frame, so MLLP cannot carry it; remove it",
                    byte);
        return;
    }

    int64_t deadline = g_get_monotonic_time() + mllp->socket.line.options.destination->timeout;
    if (can_keep_socket(mllp, text)) {
        bool dropped = exchange(mllp, parcel, deadline);
        if (dropped || outcome->verdict == VERDICT_TRY_LATER)
            warn_of_duplicate(mllp, parcel);
        if (!dropped)
            return;
    }
    bool transmitted = outcome->transmitted;
    outcome_clear(outcome);
    exchange_on_new_socket(mllp, parcel, deadline);
    outcome->transmitted |= transmitted;
}

static void mllp_deliver(Session *session, Parcel *const *parcels, size_t count)
{
    MllpSession *mllp = (MllpSession *)session;
    for (size_t i = 0; i < count; i++) {
        outcome_clear(&parcels[i]->outcome);
        if (parcel_admit(parcels[i], mllp->socket.line.options.destination))
            deliver_one(mllp, parcels[i]);
    }
}

static void mllp_close(Session *session)
{
    MllpSession *mllp = (MllpSession *)session;
    if (mllp_socket_is_open(&mllp->socket))
        drain(mllp);
    mllp_socket_close(&mllp->socket);
    mllp_reply_free(mllp->reply);
    g_free(mllp);
}

static Contact mllp_contact(Session *session)
{
    MllpSession *mllp = (MllpSession *)session;
    CURLcode code = mllp_socket_connect(&mllp->socket);
    bool connected = code == CURLE_OK;
    if (connected)
        code = line_await_refusal(&mllp->socket.line);

    bool secure = mllp_socket_is_secure(&mllp->socket);
    Contact contact = {code == CURLE_OK, secure ? STEP_CERTIFICATE : STEP_CONNECT, NULL};
    if (contact.passed) {
        contact.sentence = g_strdup_printf(
            "connected %s; MLLP has no login and no test message, so this does not show that the "
            "registry will take messages",
            secure ? "over TLS" : "in plain text");
    } else {
        Outcome outcome = {0};
        contact.step = judge_approach(mllp, code, connected, &outcome);
        contact.sentence = outcome.reason;
    }
    hang_up(mllp);
    return contact;
}

const Transport mllp_transport = {
    .name = "MLLP",
    .batch_size = 1,
    .carries = transport_carries_hl7,
    .check = mllp_socket_check,
    .open = mllp_open,
    .deliver = mllp_deliver,
    .close = mllp_close,
    .contact = mllp_contact,
};
