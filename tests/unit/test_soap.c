#include "transport/soap_reply.h"

#include "unit.h"

#define BODY(content) "<Envelope><Body>" content "</Body></Envelope>"
#define ACK(code) BODY("<return>MSH|^~\\&amp;&#xD;MSA|" code "|ID1|Why</return>")
#define FAULT(name)                                                                                \
    BODY("<Fault><Reason><Text>Fennimore, s3cret: no</Text></Reason><Detail><" name                \
         "/></Detail></Fault>")
#define PAGE "<html><body>Fennimore</body></html>"

static Destination destination_at(const char *url)
{
    static char unset[] = "";
    static char password[] = "s3cret";
    return (Destination){.transport = transport_at(0),
                         .url = (char *)url,
                         .user_id = unset,
                         .password = password,
                         .facility_id = unset,
                         .ca_file = unset,
                         .proxy = unset,
                         .match_control_id = true};
}

static const struct {
    long status;
    const char *body;
    Verdict verdict;
    bool suspect;
    const char *words;
} replies[] = {
    {200, ACK("AE"), VERDICT_REJECTED, false, "Why"},
    {200, BODY("<return>MSH%7C%5E%0DMSA%7CAR%7CID1%7C5%+of+%C3%A9%2B</return>"), VERDICT_REJECTED,
     false, "5% of é+"},
    {500, ACK("AR"), VERDICT_REJECTED, false, "Why"},
    {500, ACK("AA"), VERDICT_TRY_LATER, true, "HTTP 500"},
    {503, ACK("AR"), VERDICT_TRY_LATER, false, "HTTP 503"},
    {302, ACK("AA"), VERDICT_SETUP_PROBLEM, false, "URL"},
    {200, FAULT("SecurityFault"), VERDICT_SETUP_PROBLEM, false,
     "SecurityFault: Fennimore, ***: no"},
    {500, FAULT("MessageTooLargeFault"), VERDICT_REJECTED, false, "too large"},
    {400, FAULT("UnsupportedOperationFault"), VERDICT_SETUP_PROBLEM, false, "Type"},
    {200, FAULT("OddFault"), VERDICT_TRY_LATER, true, "OddFault: Fennimore, ***: no"},
    {500, FAULT("fault"), VERDICT_TRY_LATER, true, "HTTP 500"},
    {503, FAULT("fault"), VERDICT_TRY_LATER, false, "HTTP 503"},
    {401, FAULT("fault"), VERDICT_SETUP_PROBLEM, false, "Password"},
    {200, PAGE, VERDICT_SETUP_PROBLEM, true, "login page"},
    {204, "", VERDICT_SETUP_PROBLEM, true, "empty"},
    {200, "<Envelope><Body><return>MSH|", VERDICT_TRY_LATER, false, "cut short"},
    {400, PAGE, VERDICT_TRY_LATER, true, "HTTP 400"},
    {403, PAGE, VERDICT_SETUP_PROBLEM, false, "HTTP 403"},
    {404, PAGE, VERDICT_SETUP_PROBLEM, false, "URL"},
    {413, PAGE, VERDICT_REJECTED, false, "too large"},
    {418, PAGE, VERDICT_TRY_LATER, false, "HTTP 418"},
    {429, PAGE, VERDICT_TRY_LATER, false, "HTTP 429"},
};

TEST(status_and_body_are_weighed_together)
{
    Destination destination = destination_at("https://iis.example/");
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    for (size_t i = 0; i < G_N_ELEMENTS(replies); i++) {
        Exchange exchange = {&destination,
                             span_of("MSH|^~\\&|||||||VXU|ID1\rPID|||||Fennimore\r"),
                             {replies[i].status, span_of(replies[i].body), ""},
                             span_of(NULL)};
        Outcome outcome = {0};
        soap_judge_reply(&exchange, reader, &outcome);
        ck_assert_msg(outcome.verdict == replies[i].verdict &&
                          outcome.suspect == replies[i].suspect &&
                          strstr(outcome.reason, replies[i].words),
                      "case %zu: %s", i, outcome.reason);
        g_autofree char *logged = reason_without_detail(outcome.reason);
        ck_assert(!strstr(logged, "Fennimore") && !strstr(outcome.reason, "s3cret"));
        ck_assert(outcome.verdict == VERDICT_REJECTED || !outcome.response);
        outcome_clear(&outcome);
    }
}

static void assert_faulty(const Destination *destination, const char *expected_key)
{
    const char *key = NULL;
    g_autoptr(GError) error = NULL;
    ck_assert(!destination->transport->check(destination, &key, &error));
    ck_assert_str_eq(key, expected_key);
    ck_assert_ptr_null(strstr(error->message, "s3cret"));
}

TEST(only_a_web_address_is_a_url)
{
    const char *key = NULL;
    Destination good = destination_at("HTTPS://me:s3cret@iis.example:8443/a?b=c");
    ck_assert(good.transport->check(&good, &key, NULL));

    const char *const urls[] = {"", "iis.example/s3cret", "ftp://iis.example/", "https:///s3cret",
                                "https://me:s3cret@iis example/"};
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++) {
        Destination destination = destination_at(urls[i]);
        assert_faulty(&destination, "URL");
    }
}

TEST(a_faulty_setting_is_named)
{
    static char bad[] = "s3cret\x01";
    unit_write("junk.pem", "junk", -1);
    g_autofree char *junk = g_build_filename(unit_folder(), "junk.pem", NULL);
    Destination destination;
    const struct {
        const char *key;
        char **setting;
        char *value;
    } cases[] = {
        {"Password", &destination.password, bad},
        {"Facility Id", &destination.facility_id, bad},
        {"Proxy", &destination.proxy, bad},
        {"CA File", &destination.ca_file, junk},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        destination = destination_at("https://iis.example/");
        *cases[i].setting = cases[i].value;
        assert_faulty(&destination, cases[i].key);
    }
}

TEST(a_character_that_xml_forbids_rejects_the_message_unsent)
{
    transports_init();
    Destination destination = destination_at("");
    g_autoptr(Message) message =
        message_new(formats[0], g_string_new("MSH|^~\\&|\rPID|1||||Fenni\x1Bmore\r"));
    Parcel parcel = {.message = message};
    Session *session = destination.transport->open(&(SessionOptions){.destination = &destination});
    session->transport->deliver(session, (Parcel *[]){&parcel}, 1);
    session->transport->close(session);

    ck_assert_int_eq(parcel.outcome.verdict, VERDICT_REJECTED);
    ck_assert(!parcel.outcome.transmitted);
    ck_assert(g_str_has_prefix(parcel.outcome.reason, "byte 0x1B in PID-5 "));
    outcome_clear(&parcel.outcome);
}
