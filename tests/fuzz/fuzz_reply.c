/* A registry's reply, for any HTTP type and any Ack Type. The input serves as the HTTP body, and as
 * the text of a result or a fault. */
#include "fuzz.h"

#include "transport/ack_type.h"
#include "transport/acknowledgement.h"
#include "transport/courier.h"
#include "transport/soap.h"
#include "util/xml.h"

#define FAMILY_NAME "Quillon"
#define PASSWORD "hunter2"
#define SENT                                                                                       \
    "MSH|^~\\&|EHR|FAC001|IIS|IIS|20240102||VXU^V04|CTL1|P|2.5.1\r"                                \
    "PID|1||MR1^^^FAC001^MR||" FAMILY_NAME "^Ada||20200101\r"
#define IN_BODY(xml)                                                                               \
    "<s:Envelope xmlns:s='http://www.w3.org/2003/05/soap-envelope'><s:Body>" xml                   \
    "</s:Body></s:Envelope>"

/* A decoded reply may hold NUL bytes. */
static bool has_positive_msa(const GString *response)
{
    static GRegex *pattern;
    if (!pattern)
        pattern = g_regex_new("\rMSA[^|\r]*\\|(AA|CA|AE)", G_REGEX_RAW, 0, NULL);
    return g_regex_match_full(pattern, response->str, (gssize)response->len, 0, 0, NULL, NULL);
}

static void check_outcome(const Outcome *outcome, const Exchange *exchange)
{
    bool bare = acknowledgement_is_bare(span_of_string(outcome->response), exchange->destination);
    g_assert_true(outcome->verdict >= VERDICT_ACCEPTED && outcome->verdict < VERDICT_PENDING);
    if (outcome->reason)
        assert_utf8(outcome->reason);
    if (outcome->response && !bare) {
        Span response = span_of_string(outcome->response);
        g_assert_true(span_starts_with(response, "MSH|") && !strchr(response.data, '\n'));
        g_assert_cmpint(response.data[response.length - 1], ==, '\r');
    }
    if (outcome->verdict == VERDICT_ACCEPTED) {
        g_assert_cmpint(exchange->reply.status, ==, 200);
        g_assert_true(bare || has_positive_msa(outcome->response));
        return;
    }
    g_assert_true(outcome->reason && *outcome->reason);
    if (outcome->verdict == VERDICT_REJECTED)
        return;
    g_assert_true(!outcome->response && !outcome->update);
    g_autofree char *logged = reason_without_detail(outcome->reason);
    g_assert_false(strstr(logged, PASSWORD) || strstr(logged, FAMILY_NAME));
}

/* A reader that has seen every earlier input must agree with a new one. */
static Verdict judge(const Courier *courier, Exchange exchange, Span body)
{
    static EnvelopeReader *used;
    if (!used)
        used = envelope_reader_new();
    g_autoptr(EnvelopeReader) fresh = envelope_reader_new();
    Outcome outcome = {0}, again = {0};
    exchange.reply.body = body;
    courier->manner.judge(&exchange, fresh, &outcome);
    courier->manner.judge(&exchange, used, &again);
    envelope_forget(used);

    Verdict verdict = outcome.verdict;
    check_outcome(&outcome, &exchange);
    g_assert_cmpint(again.verdict, ==, verdict);
    g_assert_cmpstr(again.reason, ==, outcome.reason);
    assert_same_bytes(span_of_string(again.response), span_of_string(outcome.response));
    outcome_clear(&outcome);
    outcome_clear(&again);
    return verdict;
}

/* VERDICT_NONE if XML cannot hold the text. */
static Verdict judge_as_text(const Courier *courier, Exchange exchange, Span text, bool as_fault)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    if (!xml_append_text(escaped, text, NULL))
        return VERDICT_NONE;
    const SoapDialect *dialect = courier->session.transport->dialect;
    const char *name = dialect && *dialect->reply_element ? dialect->reply_element : "return";
    g_autofree char *body =
        as_fault
            ? g_strdup_printf(
                  IN_BODY("<s:Fault><s:Reason><s:Text>%s</s:Text></s:Reason></s:Fault>"),
                  escaped->str)
            : g_strdup_printf(IN_BODY("<result><%s>%s</%s></result>"), name, escaped->str, name);

    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    Envelope envelope = envelope_read(reader, span_of(body), "", name);
    if (as_fault)
        g_assert_cmpint(envelope.kind, ==, ENVELOPE_FAULT);
    else
        assert_same_bytes(span_trim(envelope.text), span_trim(text));
    return judge(courier, exchange, span_of(body));
}

/* Text encoded as the dialect's registry does it must get the verdict of the text itself. */
static void judge_encoded(const Courier *courier, Exchange exchange, Span text)
{
    const SoapDialect *dialect = courier->session.transport->dialect;
    Decoding decoding = dialect ? dialect->decoding : DECODING_NONE;
    g_autoptr(GString) encoded = g_string_new(NULL);
    if (decoding == DECODING_BASE64) {
        payload_append_base64(encoded, text);
    } else if (decoding == DECODING_FORM && span_starts_with(text, "MSH|")) {
        payload_append_form(encoded, text);
    } else if (decoding == DECODING_AMPERSANDS) {
        for (size_t i = 0; i < text.length; i++)
            string_append_span(encoded,
                               text.data[i] == '&' ? span_of("&amp;") : (Span){text.data + i, 1});
    } else {
        return;
    }
    exchange.reply.content_type = "";
    Verdict verdict = judge_as_text(courier, exchange, span_of_string(encoded), false);
    Outcome plain = {0};
    exchange_judge(&exchange, &(Envelope){.kind = ENVELOPE_TEXT, .text = text}, &plain);
    g_assert_true(verdict == VERDICT_NONE || verdict == plain.verdict);
    outcome_clear(&plain);
}

static const Transport *choose_http_type(unsigned *variant)
{
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    for (size_t i = 0; transport_at(i); i++)
        if (transport_at(i)->deliver == courier_deliver &&
            transport_check_format(transport_at(i), formats[0], NULL))
            g_ptr_array_add(types, (void *)transport_at(i));
    return types->pdata[fuzz_choose(variant, types->len)];
}

static const AckType *choose_ack_type(unsigned *variant)
{
    unsigned count = 1;
    while (ack_type_at(count))
        count++;
    return ack_type_at(fuzz_choose(variant, count));
}

void fuzz(Span input, unsigned variant)
{
    static const long statuses[] = {200, 400, 401, 413, 500, 503};
    static const char *const types[] = {"", "text/xml; charset=utf-8",
                                        "text/xml; charset=\"ISO-8859-1\"", "a/b;charset=utf-16"};
    static char url[] = "https://registry.example/", password[] = PASSWORD, none[] = "";
    /* One byte cannot hold all the choices, so all but the seeds give up their last byte too. */
    if (variant && input.length > 0)
        variant += 256U * (uint8_t)input.data[--input.length];

    Destination destination = {choose_http_type(&variant), .url = url, .password = password,
                               .proxy = none};
    destination.post.strip_xml = fuzz_choose(&variant, 2);
    destination.match_control_id = fuzz_choose(&variant, 2);
    bool as_fault = fuzz_choose(&variant, 2);
    destination.ack_type = choose_ack_type(&variant);
    Exchange exchange = {&destination, span_of(SENT), .sent_bytes = span_of(NULL)};
    exchange.reply.status = FUZZ_PICK(&variant, statuses);
    exchange.reply.content_type = FUZZ_PICK(&variant, types);

    /* A session connects only to deliver; this one just lends its way of judging. */
    Session *session = destination.transport->open(&(SessionOptions){.destination = &destination});
    const Courier *courier = (const Courier *)session;
    judge(courier, exchange, input);
    judge_as_text(courier, exchange, input, as_fault);
    judge_encoded(courier, exchange, input);
    destination.transport->close(session);
}
