/* The body of a request to a SOAP or HTTP listener. HTTP's own framing is libevent's work. */
#include "fuzz.h"

#include "format/xml_parse.h"
#include "source/cdc_service.h"
#include "source/practice_records.h"
#include "transport/envelope.h"
#include "transport/payload.h"

static Envelope read_answer(EnvelopeReader *reader, const HttpAnswer *answer)
{
    return envelope_read(reader, span_of_string(answer->body), answer->type, "return");
}

static void submit(const SoapRequest *request, const CdcCall *call)
{
    g_assert_true(g_utf8_validate_len(call->text->str, call->text->len, NULL));
    g_autoptr(PracticeRecords) records = practice_records_new();
    g_autoptr(GString) reply = practice_records_answer(records, span_of_string(call->text));
    g_assert_true(g_str_has_prefix(reply->str, "MSH|"));
    g_assert_nonnull(strstr(reply->str, "\rMSA|A"));

    g_auto(HttpAnswer) answer = {0};
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    cdc_answer(&request->reply_to, &cdc_2011, span_of_string(reply), &answer);
    assert_same_bytes(read_answer(reader, &answer).text, span_of_string(reply));
}

static void as_soap(Span input, bool takes_documents)
{
    g_auto(HttpAnswer) answer = {0};
    g_auto(SoapRequest) request = {0};
    g_auto(CdcCall) call = {0};
    if (!cdc_read(input, NULL, takes_documents, &request, &call, &answer)) {
        g_autoptr(EnvelopeReader) reader = envelope_reader_new();
        g_assert_true((read_answer(reader, &answer).kind == ENVELOPE_FAULT) ==
                      (answer.status != HTTP_OK));
    } else if (call.edition) {
        submit(&request, &call);
    } else {
        g_autoptr(GString) document = g_string_new(NULL);
        soap_append_element(document, request.content);
        g_autoptr(xmlDoc) alone = xml_parse(span_of_string(document), NULL, NULL);
        g_assert_nonnull(alone);
    }
}

static void as_http(Span input)
{
    g_auto(Form) raw = {0};
    if (form_read(input, &raw, NULL))
        g_assert_cmpuint(raw.message->len, <, input.length);

    g_autoptr(GString) text = g_string_new("MESSAGEDATA=");
    payload_append_form(text, input);
    g_auto(Form) form = {0};
    g_assert_true(form_read(span_of_string(text), &form, NULL));
    assert_same_bytes(span_of_string(form.message), input);

    g_autofree char *header = span_dup(input);
    g_free(http_file_name(header, header));
    http_basic_login(header, text, &(Login){0});
}

void fuzz(Span input, unsigned variant)
{
    as_soap(input, variant % 2);
    as_http(input);
}
