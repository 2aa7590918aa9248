#include "transport/acknowledgement.h"

#include "transport/ack_type.h"
#include "unit.h"

#define ID "é2345678901234567890123"
#define HEADER(type) "MSH|^~\\&|||||||" type "|R1|P|2.5.1\r"
#define ACK(code, id) HEADER("ACK") "MSA|" code "|" id "\r"
#define ERR(severity, words) "ERR||PID^1^7|102^Data type error^HL70357|" severity "||||" words "\r"
#define VXU HEADER("VXU^V04") "PID|1\r"

static Outcome judge(const char *reply, bool match_control_id)
{
    Outcome outcome = {0};
    acknowledgement_judge(span_of(reply), span_of("MSH|^~\\&|||||||VXU^V04|" ID "|P\rPID|1\r"),
                          &(Destination){.match_control_id = match_control_id}, &outcome);
    return outcome;
}

TEST(each_answer_has_its_verdict_and_reason)
{
    const char *no_reason = "the registry refused the message and gave no reason";
    const struct {
        const char *reply;
        Verdict verdict;
        const char *reason;
    } cases[] = {
        {ACK("AA", ID "|Thanks") ERR("I", "Stored"), VERDICT_ACCEPTED, NULL},
        {ACK("CA", ID), VERDICT_ACCEPTED, NULL},
        {ACK("AA", ""), VERDICT_ACCEPTED, NULL},
        {ACK("AA", "é2345678901234567890"), VERDICT_ACCEPTED, NULL},
        {ACK("AA", ID) ERR("E", "Odd"), VERDICT_ACCEPTED, "PID-7: Odd"},
        {ACK("AE", ID) ERR("", "One") ERR("W", "Two"), VERDICT_ACCEPTED, "PID-7: One | PID-7: Two"},
        {ACK("AR", "") ACK("CA", ID), VERDICT_ACCEPTED, NULL},
        {HEADER("RSP^K11") "MSA|AA|" ID "\rQAK|1|NF\r", VERDICT_ACCEPTED, NULL},
        {ACK("AA", ID) "QAK|1|AR\r", VERDICT_ACCEPTED, NULL},
        {HEADER("RSP^K11") "MSA|AA|" ID "\rQAK|1|AR\r", VERDICT_REJECTED, no_reason},
        {ACK("AE", ID) ERR("W", "Fine") ERR("E", "A \\T\\ B"), VERDICT_REJECTED, "PID-7: A & B"},
        {ACK("AE", ID "|No") ERR("F", ""), VERDICT_REJECTED, "PID-7: birth date is not valid"},
        {ACK("AE", ID "|No"), VERDICT_REJECTED, "No"},
        {ACK("AE", ID) "ERR|RXA^1^3^102&Bad date\r", VERDICT_REJECTED, "RXA-3: Bad date"},
        {ACK("CE", ID) "ERR||RXA^2||W||||Late\r", VERDICT_REJECTED, "RXA: Late"},
        {ACK("CA", ID) ACK("AR", ID) ACK("AA", ID), VERDICT_REJECTED, no_reason},
        {ACK("OK", ID) "MSA|CR\r", VERDICT_REJECTED, no_reason},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome = judge(cases[i].reply, true);
        ck_assert_msg(outcome.verdict == cases[i].verdict, "case %zu", i);
        ck_assert_pstr_eq(outcome.reason, cases[i].reason);
        ck_assert_str_eq(outcome.response->str, cases[i].reply);
        ck_assert(!outcome.suspect && !outcome.update);
        outcome_clear(&outcome);
    }
}

TEST(a_reply_that_acknowledges_nothing_is_described_and_not_kept)
{
    const char *const cases[][2] = {
        {" \n", "empty"},         {"Welcome", "not HL7"},
        {VXU, "no MSA"},          {ACK("AA", "é234567890123456789"), "Match Control Id"},
        {ACK("aa", ID), "MSA-1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome = judge(cases[i][0], true);
        ck_assert_int_eq(outcome.verdict, VERDICT_SETUP_PROBLEM);
        ck_assert_ptr_nonnull(strstr(outcome.reason, cases[i][1]));
        ck_assert(outcome.suspect && !outcome.response && !outcome.update);
        outcome_clear(&outcome);
    }
}

TEST(a_foreign_id_counts_if_ids_are_not_matched)
{
    Outcome outcome = judge(ACK("AR", "OTHER"), false);
    ck_assert_int_eq(outcome.verdict, VERDICT_REJECTED);
    outcome_clear(&outcome);
}

TEST(updates_are_told_from_responses)
{
    Outcome outcome =
        judge("Hello\nFHS|^~\\&\r\n  " VXU "\n\n" HEADER("VXU^V04") " MSA|AA|" ID " \n" VXU "FTS|1",
              true);
    ck_assert_int_eq(outcome.verdict, VERDICT_ACCEPTED);
    ck_assert_str_eq(outcome.response->str, HEADER("VXU^V04") "MSA|AA|" ID "\r");
    ck_assert_str_eq(outcome.update->str, VXU VXU);
    outcome_clear(&outcome);
}

TEST(a_phrase_deep_in_a_long_line_is_quoted)
{
    size_t row = 0;
    while (strcmp(ack_type_name_at(row), "IRIS_ID") != 0)
        row++;
    g_autofree char *filler = g_strnfill(50000, 'x');
    g_autofree char *reply =
        g_strconcat(ACK("AA", "") "NTE|", filler, "Message rejected", filler, NULL);
    Outcome outcome = {0};
    acknowledgement_judge(span_of(reply), span_of(VXU),
                          &(Destination){.ack_type = ack_type_at(row)}, &outcome);
    ck_assert_int_eq(outcome.verdict, VERDICT_REJECTED);
    ck_assert_ptr_nonnull(strstr(outcome.reason, "xMessage rejectedx"));
    ck_assert_uint_le(strlen(outcome.reason), 2000);
    outcome_clear(&outcome);
}
