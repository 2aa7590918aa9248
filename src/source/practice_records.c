#include "source/practice_records.h"

#include "format/hl7.h"

struct PracticeRecords {
    GHashTable *histories; /* from a patient's identifier to a GString: PID, then the doses */
    unsigned answers;
};

PracticeRecords *practice_records_new(void)
{
    PracticeRecords *records = g_new0(PracticeRecords, 1);
    records->histories =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)string_free);
    return records;
}

void practice_records_free(PracticeRecords *records)
{
    g_hash_table_unref(records->histories);
    g_free(records);
}

static Span field(Span message, const char *segment, unsigned number)
{
    return hl7_field(hl7_find_segment(message, segment), HL7_USUAL_DELIMITERS, number);
}

static char *patient_identifier(Span message, const char *segment)
{
    return span_dup(hl7_repeat(field(message, segment, 3), HL7_USUAL_DELIMITERS, 1));
}

static void append_segment(GString *out, Span segment)
{
    string_append_span(out, segment);
    g_string_append_c(out, '\r');
}

/* MSH and MSA. `profile` is the CDC's name for this kind of answer. */
static GString *begin_answer(PracticeRecords *records, Span message, const char *type,
                             const char *profile, const char *code)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d%H%M%S%z");
    Span application = field(message, "MSH", 3);
    Span facility = field(message, "MSH", 4);
    Span control_id = field(message, "MSH", 10);

    GString *answer = g_string_new(NULL);
    g_string_printf(answer,
                    "MSH|^~\\&|IIS|PRACTICE|%.*s|%.*s|%s||%s|PRACTICE-%u|T|2.5.1|||NE|NE|||||"
                    "%s^CDCPHINVS\rMSA|%s|%.*s\r",
                    SPAN_ARGUMENTS(application), SPAN_ARGUMENTS(facility), time, type,
                    ++records->answers, profile, code, SPAN_ARGUMENTS(control_id));
    return answer;
}

static GString *acknowledge(PracticeRecords *records, Span message, const char *code)
{
    return begin_answer(records, message, "ACK^V04^ACK", "Z23", code);
}

static GString *refuse_for_lack_of(PracticeRecords *records, Span message, unsigned pid_field,
                                   const char *name)
{
    GString *answer = acknowledge(records, message, "AE");
    g_string_append_printf(answer,
                           "ERR||PID^1^%u|101^Required field missing^HL70357|E||||"
                           "The patient's %s (PID-%u) is missing\r",
                           pid_field, name, pid_field);
    return answer;
}

static GString *take_report(PracticeRecords *records, Span message)
{
    if (field(message, "PID", 3).length == 0)
        return refuse_for_lack_of(records, message, 3, "identifier");
    if (field(message, "PID", 7).length == 0)
        return refuse_for_lack_of(records, message, 7, "birth date");

    g_autofree char *patient = patient_identifier(message, "PID");
    GString *history = g_hash_table_lookup(records->histories, patient);
    if (!history) {
        history = g_string_new(NULL);
        append_segment(history, hl7_find_segment(message, "PID"));
        g_hash_table_insert(records->histories, g_steal_pointer(&patient), history);
    }
    Span segment;
    for (Span rest = message; hl7_next_segment(&rest, &segment);) {
        if (hl7_segment_is(segment, "ORC") || hl7_segment_is(segment, "RXA"))
            append_segment(history, segment);
    }
    return acknowledge(records, message, "AA");
}

static GString *answer_query(PracticeRecords *records, Span message)
{
    g_autofree char *patient = patient_identifier(message, "QPD");
    const GString *history = g_hash_table_lookup(records->histories, patient);
    Span name = field(message, "QPD", 1);
    Span tag = field(message, "QPD", 2);

    GString *answer =
        begin_answer(records, message, "RSP^K11^RSP_K11", history ? "Z32" : "Z33", "AA");
    g_string_append_printf(answer, "QAK|%.*s|%s|%.*s\r", SPAN_ARGUMENTS(tag), history ? "OK" : "NF",
                           SPAN_ARGUMENTS(name));
    append_segment(answer, hl7_find_segment(message, "QPD"));
    string_append_span(answer, span_of_string(history));
    return answer;
}

GString *practice_records_answer(PracticeRecords *records, Span message)
{
    Span type = hl7_component(field(message, "MSH", 9), HL7_USUAL_DELIMITERS, 1);
    if (span_is(type, "VXU"))
        return take_report(records, message);
    if (span_is(type, "QBP"))
        return answer_query(records, message);

    GString *answer = acknowledge(records, message, "AR");
    return g_string_append(answer, "ERR||MSH^1^9|200^Unsupported message type^HL70357|E||||"
                                   "The practice registry takes only VXU and QBP\r");
}
