#include "transport/mllp_reply.h"

#include "transport/ack_type_row.h"
#include "transport/acknowledgement.h"
#include "util/buffer.h"

/* Bounds the memory for the control ids that a socket has carried. */
#define MAX_MESSAGES_PER_SOCKET 60000

struct MllpReply {
    const Destination *destination;
    Log *log;

    /* Of the peer. */
    bool only_commits;
    bool omits_ids;

    /* Of the socket. */
    GHashTable *carried; /* hashes of control ids: a collision only costs a new socket */
    bool spent;          /* a further ACK might not name its message */
    bool owes_acks;      /* a message had only its commit ACK */

    /* Of the message in hand. */
    Span message; /* empty until it is written */
    Span id;
    size_t early; /* how much of `text` came before it was written */
    Fit best;
    GString *text;    /* its answers, and messages that answer nothing, such as updates */
    GString *closest; /* what to judge instead while `text` has no answer, or NULL */
};

MllpReply *mllp_reply_new(const Destination *destination, Log *log)
{
    MllpReply *reply = g_new(MllpReply, 1);
    *reply = (MllpReply){destination, log, .carried = g_hash_table_new(NULL, NULL),
                         .text = g_string_new(NULL)};
    return reply;
}

void mllp_reply_free(MllpReply *reply)
{
    if (reply->text->len > 0)
        log_line(reply->log, "warning: the registry sent a message of its own after its last "
                             "answer, which smm neither keeps nor acknowledges; ask it to send "
                             "updates before the answer, or in the same frame");
    g_hash_table_unref(reply->carried);
    string_free(reply->text);
    g_clear_pointer(&reply->closest, string_free);
    g_free(reply);
}

static void *hash_of(Span id)
{
    return GUINT_TO_POINTER(g_string_hash(&(GString){(char *)id.data, id.length, 0}));
}

static bool was_carried(const MllpReply *reply, Span id)
{
    return id.length > 0 && g_hash_table_contains(reply->carried, hash_of(id));
}

static bool is_socket_new(const MllpReply *reply)
{
    return !reply->spent && g_hash_table_size(reply->carried) == 0;
}

bool mllp_reply_can_tell_apart(const MllpReply *reply, Span message)
{
    Span id = acknowledgement_sent_field(message, 10);
    return is_socket_new(reply) || (!reply->spent && id.length > 0 && !was_carried(reply, id));
}

void mllp_reply_forget_socket(MllpReply *reply)
{
    g_hash_table_remove_all(reply->carried);
    reply->spent = reply->owes_acks = false;
}

void mllp_reply_forget_peer(MllpReply *reply)
{
    reply->only_commits = reply->omits_ids = false;
}

void mllp_reply_begin(MllpReply *reply, Span message)
{
    reply->message = message;
    reply->early = reply->text->len;
    reply->id = acknowledgement_sent_field(message, 10);
}

static bool is_loose(Fit fit)
{
    return fit == FIT_LOOSE || fit == FIT_LOOSE_COMMIT;
}

static bool is_late(const MllpReply *reply, const Answer *answer, Fit fit)
{
    if (fit == FIT_NO_MSA)
        return false;
    if (reply->message.length == 0)
        return true;
    return fit < FIT_EXACT_COMMIT &&
           (was_carried(reply, answer->id) || (is_loose(fit) && reply->owes_acks));
}

/* It changes no outcome, but staff must hear of a refusal. */
static void report_late(const MllpReply *reply, const Answer *answer)
{
    if (!reply->owes_acks)
        return;
    Outcome outcome = {0};
    answer_judge(answer, ack_type_of(reply->destination), &outcome);
    if (outcome.verdict == VERDICT_REJECTED) {
        Span id = was_carried(reply, answer->id) ? answer->id : span_of("(not named)");
        log_line(reply->log,
                 "late rejection: the registry refused message %.*s, which may already count as "
                 "accepted on its commit ACK; ask the registry about it",
                 (int)MIN(id.length, 200), id.data);
    }
    outcome_clear(&outcome);
}

static void keep_if_closest(MllpReply *reply, Fit fit, Span text)
{
    if (reply->message.length == 0 || fit < reply->best)
        return;
    reply->best = fit;
    g_clear_pointer(&reply->closest, string_free);
    reply->closest = g_string_new_len(text.data, (gssize)text.length);
}

void mllp_reply_add(MllpReply *reply, Span frame)
{
    g_autoptr(GString) text = answers_tidy(frame);
    if (text->len == 0) {
        if (!acknowledgement_is_bare(frame, reply->destination))
            keep_if_closest(reply, FIT_NO_MESSAGE, frame);
        else if (!reply->owes_acks && reply->best < FIT_LOOSE)
            keep_if_closest(reply, FIT_LOOSE, frame);
    }
    Span rest = span_of_string(text);
    for (Answer answer; answer_next(&rest, &answer);) {
        Fit fit = acknowledgement_fit(&answer, reply->id, reply->destination->match_control_id);
        if (is_late(reply, &answer, fit)) {
            report_late(reply, &answer);
            continue;
        }
        if (fit != FIT_FOREIGN_ID)
            string_append_span(reply->text, answer.text);
        if (fit <= FIT_FOREIGN_ID) {
            keep_if_closest(reply, fit, answer.text);
        } else if (fit > reply->best) {
            reply->best = fit;
            g_clear_pointer(&reply->closest, string_free);
        }
    }
}

Awaiting mllp_reply_awaiting(const MllpReply *reply)
{
    if (reply->best <= FIT_FOREIGN_ID)
        return AWAITING_ANSWER;
    if ((reply->best == FIT_EXACT_COMMIT || reply->best == FIT_LOOSE_COMMIT) &&
        !reply->only_commits && span_is(acknowledgement_sent_field(reply->message, 16), "AL"))
        return AWAITING_APPLICATION_ACK;
    if (is_loose(reply->best) && !(reply->omits_ids && is_socket_new(reply)))
        return AWAITING_CONTROL_ID;
    return AWAITING_NOTHING;
}

void mllp_reply_stop_awaiting(MllpReply *reply)
{
    reply->only_commits |= mllp_reply_awaiting(reply) == AWAITING_APPLICATION_ACK;
    reply->omits_ids |= is_loose(reply->best);
}

bool mllp_reply_judge(MllpReply *reply, Outcome *outcome)
{
    if (!reply->closest && reply->best == FIT_NO_MESSAGE)
        return false;
    acknowledgement_judge(span_of_string(reply->closest ? reply->closest : reply->text),
                          reply->message, reply->destination, outcome);
    return true;
}

void mllp_reply_end(MllpReply *reply)
{
    bool was_named =
        reply->best >= FIT_EXACT_COMMIT && reply->destination->match_control_id && reply->id.length;
    if (was_named)
        g_hash_table_add(reply->carried, hash_of(reply->id));
    reply->spent |= !was_named || g_hash_table_size(reply->carried) >= MAX_MESSAGES_PER_SOCKET;
    reply->owes_acks |= reply->best == FIT_EXACT_COMMIT;

    reply->message = reply->id = span_of(NULL);
    /* An update that followed the last answer will not come again, so it waits for the next. */
    if (reply->best <= FIT_FOREIGN_ID && reply->early > 0)
        g_string_truncate(reply->text, reply->early);
    else
        buffer_recycle(&reply->text);
    reply->best = FIT_NO_MESSAGE;
    g_clear_pointer(&reply->closest, string_free);
}
