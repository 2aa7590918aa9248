#include "transport/acknowledgement.h"

#include "transport/ack_type_row.h"
#include "transport/quote.h"
#include "util/buffer.h"

/* HL7 2.5.1 allows a control id no more, and some registries cut it there. */
#define CONTROL_ID_CHARACTERS 20

Span acknowledgement_sent_field(Span sent, unsigned number)
{
    Span header = hl7_find_segment(sent, "MSH");
    return span_trim(hl7_field(header, hl7_delimiters(header), number));
}

static Span first_characters(Span text, size_t count)
{
    size_t length = 0;
    for (; count > 0 && length < text.length; count--)
        length += (size_t)g_utf8_skip[(unsigned char)text.data[length]];
    return (Span){text.data, MIN(length, text.length)};
}

Fit acknowledgement_fit(const Answer *answer, Span sent_id, bool match_control_id)
{
    if (answer->msa.length == 0)
        return FIT_NO_MSA;
    bool is_commit = span_is(answer_code(answer, answer->msa, 1), "CA");
    Span id = answer->id;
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
    for (Answer answer; answer_next(&rest, &answer);) {
        string_append_span(is_update(&answer) ? outcome->update : outcome->response, answer.text);
    }
    buffer_fit(outcome->response);
    buffer_fit(outcome->update);
}

bool acknowledgement_is_bare(Span reply, const Destination *destination)
{
    const AckType *type = ack_type_of(destination);
    Span word = span_trim(reply);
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
    if (acknowledgement_is_bare(reply, destination)) {
        accept_word(span_trim(reply), outcome);
        return;
    }

    g_autoptr(GString) text = answers_tidy(reply);
    Span sent_id = acknowledgement_sent_field(sent, 10);
    Answer best = {0};
    Fit best_fit = FIT_NO_MESSAGE;
    bool has_updates = false;

    Span rest = span_of_string(text);
    for (Answer answer; answer_next(&rest, &answer);) {
        Fit fit = acknowledgement_fit(&answer, sent_id, destination->match_control_id);
        has_updates |= is_update(&answer);
        if (fit > best_fit) {
            best = answer;
            best_fit = fit;
        }
    }

    if (best_fit > FIT_FOREIGN_ID)
        answer_judge(&best, ack_type_of(destination), outcome);
    else
        outcome_set(outcome, VERDICT_SETUP_PROBLEM, "%s", describe_silence(best_fit, reply));

    outcome->suspect = outcome->verdict == VERDICT_SETUP_PROBLEM;
    if (outcome->suspect) {
        outcome_quote_body(outcome, destination, reply);
        return;
    }
    if (has_updates)
        share_out(span_of_string(text), outcome);
    else
        outcome->response = g_steal_pointer(&text);
}
