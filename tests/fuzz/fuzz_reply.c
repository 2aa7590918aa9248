/* A registry's reply. The input serves as the HTTP body, and as the text of a result or a fault. */
#include "fuzz.h"

#include "transport/soap_reply.h"
#include "util/xml.h"

#define FAMILY_NAME "Quillon"
#define PASSWORD "hunter2"
#define SENT                                                                                       \
    "MSH|^~\\&|EHR|FAC001|IIS|IIS|20240102||VXU^V04|CTL1|P|2.5.1\r"                                \
    "PID|1||MR1^^^FAC001^MR||" FAMILY_NAME "^Ada||20200101\r"
#define IN_BODY(xml)                                                                               \
    "<s:Envelope xmlns:s='http://www.w3.org/2003/05/soap-envelope'><s:Body>" xml                   \
    "</s:Body></s:Envelope>"

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || (byte & 0x80);
}

static bool holds_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(word)]))
            return true;
    return false;
}

static void check_outcome(const Outcome *outcome, long status)
{
    g_assert_true(outcome->verdict >= VERDICT_ACCEPTED && outcome->verdict < VERDICT_PENDING);
    if (outcome->reason)
        assert_utf8(outcome->reason);
    if (outcome->response) {
        Span response = span_of_string(outcome->response);
        g_assert_true(span_starts_with(response, "MSH|") && !strchr(response.data, '\n'));
        g_assert_cmpint(response.data[response.length - 1], ==, '\r');
    }
    if (outcome->verdict == VERDICT_ACCEPTED) {
        g_assert_cmpint(status, ==, 200);
        g_assert_true(g_regex_match_simple("\rMSA[^|\r]*\\|(AA|CA|AE)",
                                           span_of_string(outcome->response).data, G_REGEX_RAW, 0));
        return;
    }
    g_assert_true(outcome->reason && *outcome->reason);
    if (outcome->verdict == VERDICT_REJECTED)
        return;
    /* This reason goes to the log. */
    g_assert_true(!outcome->response && !outcome->update);
    g_assert_false(strstr(outcome->reason, PASSWORD) || holds_word(outcome->reason, FAMILY_NAME));
}

/* A reader that has seen every earlier input must agree with a new one. */
static void judge(const Exchange *exchange)
{
    static EnvelopeReader *used;
    if (!used)
        used = envelope_reader_new();
    g_autoptr(EnvelopeReader) fresh = envelope_reader_new();
    Outcome outcome = {0}, again = {0};
    soap_judge_reply(exchange, fresh, &outcome);
    soap_judge_reply(exchange, used, &again);
    envelope_forget(used);

    check_outcome(&outcome, exchange->reply.status);
    g_assert_cmpint(again.verdict, ==, outcome.verdict);
    g_assert_cmpstr(again.reason, ==, outcome.reason);
    assert_same_bytes(span_of_string(again.response), span_of_string(outcome.response));
    outcome_clear(&outcome);
    outcome_clear(&again);
}

static void judge_as_text(Exchange exchange, Span text, bool as_fault)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    if (!xml_append_text(escaped, text, NULL))
        return;
    g_autofree char *body = g_strdup_printf(
        as_fault ? IN_BODY("<s:Fault><s:Reason><s:Text>%s</s:Text></s:Reason></s:Fault>")
                 : IN_BODY("<result><return>%s</return></result>"),
        escaped->str);
    exchange.reply.body = span_of(body);
    judge(&exchange);

    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    Envelope envelope = envelope_read(reader, span_of(body), "", "return");
    if (as_fault)
        g_assert_cmpint(envelope.kind, ==, ENVELOPE_FAULT);
    else
        assert_same_bytes(span_trim(envelope.text), span_trim(text));
}

void fuzz(Span input, unsigned variant)
{
    static const long statuses[] = {200, 400, 401, 413, 500, 503};
    static const char *const types[] = {"", "text/xml; charset=utf-8",
                                        "text/xml; charset=\"ISO-8859-1\"", "a/b;charset=utf-16"};
    static char url[] = "https://registry.example/", password[] = PASSWORD, none[] = "";
    Destination destination = {transport_at(0), .url = url, .password = password, .proxy = none};
    Exchange exchange = {&destination, span_of(SENT), {.body = input}, span_of(NULL)};
    destination.match_control_id = fuzz_choose(&variant, 2);
    exchange.reply.status = FUZZ_PICK(&variant, statuses);
    exchange.reply.content_type = FUZZ_PICK(&variant, types);

    judge(&exchange);
    judge_as_text(exchange, input, fuzz_choose(&variant, 2));
}
