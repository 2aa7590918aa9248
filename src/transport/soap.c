#include "transport/soap.h"

#include "transport/courier.h"
#include "transport/soap_reply.h"
#include "transport/soap_request.h"

static bool check_destination_id(const char *id, GError **error)
{
    if (!*id)
        return fail(error, "there is no Destination Id; add the gateway's name for the registry");
    if (id[strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")])
        return fail(error, "the Destination Id may hold only letters, digits, _ and -; write it as "
                           "the gateway gave it");
    return true;
}

bool soap_check(const Destination *destination, const char **key, GError **error)
{
    if (!http_check(destination, key, error))
        return false;
    const SoapDialect *dialect = destination->transport->dialect;
    const SoapCall *call = &dialect->submit;
    *key = "Destination Id";
    if (call->header && strstr(call->header, "{D}") &&
        !check_destination_id(destination->destination_id, error))
        return false;

    Payload payload = payload_new(dialect->encoding);
    *key = soap_request_write(call, destination, span_of(NULL), &payload);
    payload_free(&payload);
    return !*key || fail(error,
                         "the %s holds a control character or is not UTF-8, so XML cannot carry "
                         "it; type it again and save the file as UTF-8",
                         *key);
}

static bool wrap(const Destination *destination, Span message, Payload *payload, GError **error)
{
    const SoapDialect *dialect = destination->transport->dialect;
    SoapCall call = dialect->submit;
    if (dialect->query_body && span_is(soap_request_type(message, 1), "QBP"))
        call.body = dialect->query_body;
    const char *unfit = soap_request_write(&call, destination, message, payload);
    return !unfit ||
           fail(error, "%s holds a character that XML forbids, so SOAP cannot carry it; remove it",
                unfit);
}

Session *soap_open(const SessionOptions *options)
{
    const SoapDialect *dialect = options->destination->transport->dialect;
    g_auto(GStrv) headers = soap_request_headers(dialect->version, &dialect->submit);
    return courier_open(options, (Manner){dialect->encoding, wrap, soap_judge_reply, NULL},
                        (const char *const *)headers);
}

/* On a line of its own, since a test's action is not that of the session's headers. */
static Contact run_test(Courier *courier, const SoapTest *test)
{
    const SoapDialect *dialect = courier->session.transport->dialect;
    Exchange exchange = {.destination = courier->options.destination, .sent = span_of(NULL)};
    g_auto(GStrv) headers = soap_request_headers(dialect->version, &test->call);
    Http *http = http_open(&courier->options, (const char *const *)headers);
    soap_request_write(&test->call, exchange.destination, exchange.sent, &courier->payload);
    const GString *request = courier->payload.before;

    Contact contact = {0};
    Outcome outcome = {0};
    HttpBody body = {.length = request->len, .whole = request->str};
    if (http_post(http, &body, NULL, &exchange.reply, &outcome))
        contact.passed = soap_judge_echo(&exchange, courier->reader, &contact.step, &outcome);
    else
        contact.step = http_failed_step(http);
    contact.sentence = g_strdup(contact.passed ? test->shown : outcome.reason);

    outcome_clear(&outcome);
    payload_forget(&courier->payload);
    http_close(http);
    return contact;
}

Contact soap_contact(Session *session)
{
    const SoapDialect *dialect = session->transport->dialect;
    if (!dialect->test)
        return courier_contact(session);
    for (const SoapTest *test = dialect->test;; test = test->next) {
        Contact contact = run_test((Courier *)session, test);
        if (!contact.passed || !test->next)
            return contact;
        g_free(contact.sentence);
    }
}
