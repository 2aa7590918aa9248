#include "transport/acknowledgement.h"

#include "transport/ack_type.h"
#include "transport/ack_type_row.h"
#include "transport/answer.h"
#include "util/buffer.h"

/* HL7 2.5.1 allows a control id no more, and some registries cut it there. */
#define CONTROL_ID_CHARACTERS 20

/* How well a message of the reply answers the one sent; the best is judged. */
typedef enum {
    FIT_NO_MESSAGE,
    FIT_NO_MSA,
    FIT_FOREIGN_ID,
    FIT_LOOSE_COMMIT,
    FIT_LOOSE,
    FIT_EXACT_COMMIT,
    FIT_EXACT,
} Fit;

static bool is_batch_wrapper(Span line)
{
    return hl7_segment_is(line, "FHS") || hl7_segment_is(line, "BHS") ||
           hl7_segment_is(line, "BTS") || hl7_segment_is(line, "FTS");
}

/* The reply from its first MSH on, as trimmed segments that each end in CR. */
static GString *tidy(Span reply)
{
    GString *text = g_string_sized_new(reply.length + 1);
    Span piece;
    while (hl7_next_segment(&reply, &piece)) {
        while (piece.length > 0) {
            const char *feed = memchr(piece.data, '\n', piece.length);
            size_t length = feed ? (size_t)(feed + 1 - piece.data) : piece.length;
            Span line = span_trim((Span){piece.data, length});
            piece = (Span){piece.data + length, piece.length - length};
            if (text->len ? line.length && !is_batch_wrapper(line)
                          : span_starts_with(line, "MSH|")) {
                string_append_span(text, line);
                g_string_append_c(text, '\r');
            }
        }
    }
    buffer_fit(text);
    return text;
}

static bool next_message(Span *rest, Span *message)
{
    Span after = *rest;
    Span segment;
    if (!hl7_next_segment(&after, &segment))
        return false;
    while (after.length > 0 && !span_starts_with(after, "MSH|"))
        hl7_next_segment(&after, &segment);
    *message = (Span){rest->data, rest->length - after.length};
    *rest = after;
    return true;
}

static Span control_id_of(Span message)
{
    Span header = hl7_find_segment(message, "MSH");
    return span_trim(hl7_field(header, hl7_delimiters(header), 10));
}

static Span first_characters(Span text, size_t count)
{
    size_t length = 0;
    for (; count > 0 && length < text.length; count--)
        length += (size_t)g_utf8_skip[(unsigned char)text.data[length]];
    return (Span){text.data, MIN(length, text.length)};
}

static Fit fit_of(const Answer *answer, Span sent_id, bool match_control_id)
{
    if (answer->msa.length == 0)
        return FIT_NO_MSA;
    bool is_commit = span_is(answer_code(answer, answer->msa, 1), "CA");
    Span id = span_trim(hl7_field(answer->msa, answer->delimiters, 2));
    if (!match_control_id || span_equal(id, sent_id))
        return is_commit ? FIT_EXACT_COMMIT : FIT_EXACT;
    if (id.length == 0 || span_equal(id, first_characters(sent_id, CONTROL_ID_CHARACTERS)))
        return is_commit ? FIT_LOOSE_COMMIT : FIT_LOOSE;
    return FIT_FOREIGN_ID;
}

static const char *describe_silence(Fit best, Span reply)
{
    if (best == FIT_FOREIGN_ID)
        return "the reply acknowledges another control id than the one sent; if this registry "
               "answers with ids of its own, set Match Control Id: no";
    if (best == FIT_NO_MSA)
        return "the reply is HL7 but acknowledges nothing, as it has no MSA segment; check URL "
               "and Type, and ask the registry whether it sends acknowledgements";
    if (span_trim(reply).length == 0)
        return "the reply is empty, so it acknowledges nothing; check URL and Type, and ask the "
               "registry whether it sends acknowledgements";
    return "the reply is text that is not HL7, so it acknowledges nothing; check URL, Type, User "
           "Id, Password and Facility Id";
}

static bool is_update(const Answer *answer)
{
    return answer->msa.length == 0 && span_is(answer->type, "VXU");
}

static void share_out(Span rest, Outcome *outcome)
{
    outcome->response = g_string_new(NULL);
    outcome->update = g_string_new(NULL);
    for (Span message; next_message(&rest, &message);) {
        Answer answer = answer_of(message);
        string_append_span(is_update(&answer) ? outcome->update : outcome->response, message);
    }
    buffer_fit(outcome->response);
    buffer_fit(outcome->update);
}

static bool is_bare_acceptance(Span word, const AckType *type)
{
    return type->bare_acceptance && word.length == strlen(type->bare_acceptance) &&
           g_ascii_strncasecmp(word.data, type->bare_acceptance, word.length) == 0;
}

static void accept_word(Span word, Outcome *outcome)
{
    outcome->verdict = VERDICT_ACCEPTED;
    outcome->suspect = false;
    g_clear_pointer(&outcome->reason, g_free);
    outcome->response = g_string_new_len(word.data, (gssize)word.length);
    g_string_append_c(outcome->response, '\r');
}

void acknowledgement_judge(Span reply, Span sent, const Destination *destination, Outcome *outcome)
{
    const AckType *type = destination->ack_type ? destination->ack_type : ack_type_at(0);
    if (is_bare_acceptance(span_trim(reply), type)) {
        accept_word(span_trim(reply), outcome);
        return;
    }

    g_autoptr(GString) text = tidy(reply);
    Span sent_id = control_id_of(sent);
    Answer best = {0};
    Fit best_fit = FIT_NO_MESSAGE;
    bool has_updates = false;

    Span rest = span_of_string(text);
    for (Span message; next_message(&rest, &message);) {
        Answer answer = answer_of(message);
        Fit fit = fit_of(&answer, sent_id, destination->match_control_id);
        has_updates |= is_update(&answer);
        if (fit > best_fit) {
            best = answer;
            best_fit = fit;
        }
    }

    if (best_fit > FIT_FOREIGN_ID)
        answer_judge(&best, type, outcome);
    else
        outcome_set(outcome, VERDICT_SETUP_PROBLEM, "%s", describe_silence(best_fit, reply));

    outcome->suspect = outcome->verdict == VERDICT_SETUP_PROBLEM;
    if (outcome->suspect)
        return;
    if (has_updates)
        share_out(span_of_string(text), outcome);
    else
        outcome->response = g_steal_pointer(&text);
}
