#include "transport/answer.h"

#include "format/notation.h"
#include "transport/ack_type.h"
#include "transport/ack_type_row.h"
#include "transport/field_names.h"
#include "util/buffer.h"

#define MAX_REASON_BYTES 2000

/* From best to worst. */
typedef enum {
    CODE_ACCEPT,
    CODE_ERROR,
    CODE_UNKNOWN,
    CODE_REJECT,
} Code;

typedef enum {
    SEVERITY_INFORMATION = 1 << 0,
    SEVERITY_WARNING = 1 << 1,
    SEVERITY_UNSTATED = 1 << 2,
    SEVERITY_ERROR = 1 << 3,
} Severity;

typedef struct {
    Code code;           /* the worst */
    unsigned severities; /* of all ERR segments */
} Findings;

static bool is_batch_wrapper(Span line)
{
    return hl7_segment_is(line, "FHS") || hl7_segment_is(line, "BHS") ||
           hl7_segment_is(line, "BTS") || hl7_segment_is(line, "FTS");
}

GString *answers_tidy(Span reply)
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

static Answer answer_of(Span message)
{
    Answer answer = {.text = message, .delimiters = hl7_delimiters(message)};
    if (answer.delimiters.component == HL7_NO_DELIMITER)
        answer.delimiters = HL7_USUAL_DELIMITERS;
    answer.type = answer_code(&answer, hl7_find_segment(message, "MSH"), 9);
    answer.msa = hl7_find_segment(message, "MSA");
    answer.id = span_trim(hl7_field(answer.msa, answer.delimiters, 2));
    return answer;
}

bool answer_next(Span *rest, Answer *answer)
{
    Span after = *rest;
    Span segment;
    if (!hl7_next_segment(&after, &segment))
        return false;
    while (after.length > 0 && !span_starts_with(after, "MSH|"))
        hl7_next_segment(&after, &segment);
    *answer = answer_of((Span){rest->data, rest->length - after.length});
    *rest = after;
    return true;
}

Span answer_code(const Answer *answer, Span segment, unsigned field)
{
    return hl7_component(hl7_field(segment, answer->delimiters, field), answer->delimiters, 1);
}

static Code code_of(const Answer *answer, Span msa)
{
    Span code = answer_code(answer, msa, 1);
    if (span_is(code, "AA") || span_is(code, "CA"))
        return CODE_ACCEPT;
    if (span_is(code, "AR") || span_is(code, "CR") || span_is(code, "CE"))
        return CODE_REJECT;
    return span_is(code, "AE") ? CODE_ERROR : CODE_UNKNOWN;
}

static Severity severity_of(const Answer *answer, Span err)
{
    Span code = answer_code(answer, err, 4);
    if (code.length == 0)
        return SEVERITY_UNSTATED;
    if (span_is(code, "I"))
        return SEVERITY_INFORMATION;
    return span_is(code, "W") ? SEVERITY_WARNING : SEVERITY_ERROR;
}

static bool is_query_response(const Answer *answer)
{
    return span_is(answer->type, "RSP") || span_is(answer->type, "VXR") ||
           span_is(answer->type, "VXX") || span_is(answer->type, "QCK");
}

static Findings examine(const Answer *answer)
{
    Findings findings = {CODE_ACCEPT, 0};
    Span rest = answer->text;
    for (Span segment; hl7_next_segment(&rest, &segment);) {
        if (hl7_segment_is(segment, "MSA")) {
            Code code = code_of(answer, segment);
            findings.code = MAX(findings.code, code);
        } else if (hl7_segment_is(segment, "ERR")) {
            findings.severities |= severity_of(answer, segment);
        } else if (hl7_segment_is(segment, "QAK") && is_query_response(answer) &&
                   span_is(answer_code(answer, segment, 2), "AR")) {
            findings.code = CODE_REJECT;
        }
    }
    return findings;
}

/* AE is a rejection unless all that it reports is harmless. */
static bool is_rejected_by_severity(Findings findings)
{
    bool harmless = findings.severities & (SEVERITY_INFORMATION | SEVERITY_WARNING) &&
                    !(findings.severities & SEVERITY_ERROR);
    return findings.code == CODE_ERROR && !harmless;
}

/* Adds "PID-7: words", given a location such as PID^1^7, which may be empty. */
static void add_remark(GString *reason, Span location, Span words, Hl7Delimiters delimiters)
{
    location.length = MIN(location.length, MAX_REASON_BYTES);
    words = span_trim(words);
    if (words.length == 0 || reason->len > MAX_REASON_BYTES)
        return;
    if (reason->len > 0)
        g_string_append(reason, BETWEEN_REMARKS);

    Span segment = hl7_component(location, delimiters, 1);
    Span field = hl7_component(location, delimiters, 3);
    if (segment.length > 0) {
        string_append_span(reason, segment);
        if (field.length > 0 && !span_is(field, "0")) {
            g_string_append_c(reason, '-');
            string_append_span(reason, field);
        }
        g_string_append(reason, ": ");
    }
    if (standard_error_explain(reason, words, field_name(segment, field_number(field))))
        return;
    Notation notation = notation_of_hl7(delimiters);
    words.length = MIN(words.length, MAX_REASON_BYTES + 1);
    notation_append_unescaped(&notation, words, reason);
}

static Span first_given(Span preferred, Span otherwise)
{
    return span_trim(preferred).length > 0 ? preferred : otherwise;
}

static void add_errors(GString *reason, const Answer *answer, unsigned severities)
{
    Hl7Delimiters delimiters = answer->delimiters;
    Span rest = answer->text;
    for (Span err; hl7_next_segment(&rest, &err);) {
        if (!hl7_segment_is(err, "ERR") || !(severity_of(answer, err) & severities))
            continue;
        Span code = hl7_field(err, delimiters, 3);
        Span code_words =
            first_given(hl7_component(code, delimiters, 2), hl7_component(code, delimiters, 1));
        add_remark(reason, hl7_field(err, delimiters, 2),
                   first_given(hl7_field(err, delimiters, 8), code_words), delimiters);
    }
}

/* Before HL7 2.5, the words are in MSA-3, and ERR-1 holds both a location and a coded error. */
static void add_older_remarks(GString *reason, const Answer *answer)
{
    Hl7Delimiters delimiters = answer->delimiters;
    Span rest = answer->text;
    for (Span segment; hl7_next_segment(&rest, &segment);) {
        if (hl7_segment_is(segment, "MSA")) {
            add_remark(reason, span_of(NULL), hl7_field(segment, delimiters, 3), delimiters);
        } else if (hl7_segment_is(segment, "ERR")) {
            Span errors = hl7_field(segment, delimiters, 1);
            for (unsigned number = 1; number <= MOST_OLDER_ERRORS; number++) {
                Span error = hl7_repeat(errors, delimiters, number);
                Span code = hl7_component(error, delimiters, 4);
                add_remark(reason, error,
                           first_given(hl7_subcomponent(code, delimiters, 2),
                                       hl7_subcomponent(code, delimiters, 1)),
                           delimiters);
            }
        }
    }
}

static void conclude(Outcome *outcome, Verdict verdict, const GString *reason)
{
    outcome->verdict = verdict;
    g_clear_pointer(&outcome->reason, g_free);
    if (reason && reason->len > 0)
        outcome->reason =
            g_utf8_make_valid(reason->str, (gssize)MIN(reason->len, MAX_REASON_BYTES));
}

static void reject(const Answer *answer, Outcome *outcome)
{
    g_autoptr(GString) reason = g_string_new(NULL);
    add_errors(reason, answer, SEVERITY_ERROR | SEVERITY_UNSTATED);
    if (reason->len == 0) {
        add_errors(reason, answer, SEVERITY_WARNING | SEVERITY_INFORMATION);
        add_older_remarks(reason, answer);
    }
    if (reason->len == 0)
        g_string_assign(reason, "the registry refused the message and gave no reason");
    conclude(outcome, VERDICT_REJECTED, reason);
}

static void reject_by_phrase(Span text, Span phrase, Outcome *outcome)
{
    const char *start = phrase.data;
    while (start > text.data && start[-1] != '\r' && phrase.data - start < MAX_REASON_BYTES / 2)
        start--;
    Span rest = {start, (size_t)(text.data + text.length - start)};
    Span line;
    hl7_next_segment(&rest, &line);
    line.length = MIN(line.length, MAX_REASON_BYTES);

    g_autoptr(GString) reason = g_string_new("the reply says: ");
    string_append_span(reason, line);
    conclude(outcome, VERDICT_REJECTED, reason);
}

static void accept_with_warnings(const Answer *answer, Findings findings, Outcome *outcome)
{
    unsigned warnings = findings.severities & ~(unsigned)SEVERITY_INFORMATION;
    g_autoptr(GString) reason = NULL;
    if (warnings || (findings.code == CODE_ERROR && !findings.severities)) {
        reason = g_string_new(NULL);
        add_errors(reason, answer, warnings);
        if (reason->len == 0)
            add_older_remarks(reason, answer);
    }
    conclude(outcome, VERDICT_ACCEPTED, reason);
}

void answer_judge(const Answer *answer, const AckType *type, Outcome *outcome)
{
    /* A patient's record could hold any phrase. */
    if (is_query_response(answer))
        type = ack_type_at(0);
    Findings findings = examine(answer);
    bool phrases_count = findings.code == CODE_ERROR || !type->rejections_need_ae;
    Span phrase;

    if (phrases_find(type->setup_problems, answer->text, &phrase))
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply says \"%.*s\", which with Ack Type %s blames the connection and not "
                    "the message; check User Id, Password and Facility Id, or ask the registry",
                    SPAN_ARGUMENTS(phrase), type->name);
    else if (findings.code == CODE_UNKNOWN)
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply acknowledges nothing: its MSA-1 is none of AA, AE, AR, CA, CE and "
                    "CR; ask the registry what became of the message");
    else if (findings.code == CODE_REJECT ||
             (type->weighs_severity && is_rejected_by_severity(findings)))
        reject(answer, outcome);
    else if (phrases_count && phrases_find(type->rejections, answer->text, &phrase))
        reject_by_phrase(answer->text, phrase, outcome);
    else
        accept_with_warnings(answer, findings, outcome);
}
