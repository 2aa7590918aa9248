/* A request to the practice registry. HTTP is libevent's work, so the input is only the body. */
#include "fuzz.h"

#include "source/cdc_service.h"
#include "source/practice_records.h"
#include "transport/envelope.h"

#define MAX_MESSAGE_SIZE 2000

/* Stands in for libevent's, as this file's https_reply() does for the listener's. */
struct evhttp_request {
    unsigned replies;
    GString *answer; /* what the records said, if the message reached them */
};

void https_reply(HttpsExchange *exchange, int status, const char *content_type, Span body)
{
    exchange->replies++;
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    Envelope envelope = envelope_read(reader, body, content_type, "return");
    if (status != HTTP_OK) {
        g_assert_cmpint(envelope.kind, ==, ENVELOPE_FAULT);
        g_assert_null(exchange->answer);
        return;
    }
    g_assert_cmpint(envelope.kind, ==, ENVELOPE_TEXT);
    if (exchange->answer)
        assert_same_bytes(envelope.text, span_of_string(exchange->answer));
}

static void submit(HttpsExchange *exchange, Span message, void *records)
{
    g_assert_cmpuint(message.length, <=, MAX_MESSAGE_SIZE);
    g_assert_true(g_utf8_validate_len(message.data, message.length, NULL));
    exchange->answer = practice_records_answer(records, message);
    g_assert_true(g_str_has_prefix(exchange->answer->str, "MSH|"));
    g_assert_nonnull(strstr(exchange->answer->str, "\rMSA|A"));
    cdc_service_answer(exchange, span_of_string(exchange->answer));
}

void fuzz(Span input, G_GNUC_UNUSED unsigned variant)
{
    g_autoptr(PracticeRecords) records = practice_records_new();
    CdcAccount account = {"user", "secret", MAX_MESSAGE_SIZE, submit, records};
    HttpsExchange exchange = {0};
    cdc_service_handle(&exchange, input, &(CdcService){&account, 1});
    g_assert_cmpuint(exchange.replies, ==, 1);
    g_clear_pointer(&exchange.answer, string_free);
}
