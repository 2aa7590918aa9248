/* The listener and the practice registry, seen by a libcurl client on loopback. */
#include "listen/certificate.h"
#include "listen/https_listener.h"
#include "source/practice_registry.h"
#include "util/clock.h"
#include "util/xml.h"

#include "unit.h"

#include <curl/curl.h>
#include <event2/thread.h>
#include <poll.h>
#include <signal.h>

#define ck_assert_holds(text, part) ck_assert_msg(strstr(text, part), "no %s in %s", part, text)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

static char reply[8192];

static size_t keep_reply(const char *data, size_t size, size_t count, G_GNUC_UNUSED void *unused)
{
    g_autofree char *text = g_strndup(data, size * count);
    g_strlcat(reply, text, sizeof reply);
    return size * count;
}

static CURL *client_new(const char *url, const char *certificate)
{
    (void)signal(SIGPIPE, SIG_IGN);
    struct curl_blob trusted = {(void *)certificate, strlen(certificate), CURL_BLOB_COPY};
    CURL *client = curl_easy_init();
    curl_easy_setopt(client, CURLOPT_URL, url);
    curl_easy_setopt(client, CURLOPT_PROXY, "");
    curl_easy_setopt(client, CURLOPT_CAINFO_BLOB, &trusted);
    curl_easy_setopt(client, CURLOPT_WRITEFUNCTION, keep_reply);
    return client;
}

/* Returns the status, or 0 if none came, and fills `reply`. */
static long post(CURL *client, const char *body)
{
    reply[0] = '\0';
    long status = 0;
    curl_easy_setopt(client, CURLOPT_COPYPOSTFIELDS, body);
    if (curl_easy_perform(client) == CURLE_OK)
        curl_easy_getinfo(client, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* A small listener that replies in a later turn of its loop. */
typedef struct {
    Certificate *certificate;
    struct event_base *loop;
    HttpsListener *listener;
    GThread *thread;
} Server;

static void reply_now(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *exchange)
{
    https_reply(exchange, HTTP_OK, "text/plain", span_of("later"));
}

static void reply_later(HttpsExchange *exchange, G_GNUC_UNUSED Span body, void *loop)
{
    event_base_once(loop, -1, EV_TIMEOUT, reply_now, exchange, &(struct timeval){.tv_usec = 1000});
}

static void *serve(void *loop)
{
    return GINT_TO_POINTER(event_base_dispatch(loop));
}

static Server server_start(int64_t idle_time)
{
    evthread_use_pthreads();
    Server server = {.certificate = certificate_new("test", "127.0.0.1", NULL),
                     .loop = event_base_new()};
    HttpsLimits limits = {.max_body_size = 100,
                          .max_header_size = 1000,
                          .idle_time = idle_time,
                          .max_connections = 1};
    HttpsOptions options = {"127.0.0.1", server.certificate, limits, reply_later, server.loop};
    server.listener = https_listener_new(server.loop, &options, NULL);
    ck_assert_ptr_nonnull(server.listener);
    server.thread = g_thread_new("server", serve, server.loop);
    return server;
}

static void server_stop(Server *server)
{
    event_base_loopexit(server->loop, NULL);
    g_thread_join(server->thread);
    https_listener_free(server->listener);
    event_base_free(server->loop);
    certificate_free(server->certificate);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Server, server_stop)

static CURL *client_of_server(const Server *server, const char *scheme)
{
    g_autofree char *url =
        g_strdup_printf("%s://127.0.0.1:%u/", scheme, https_listener_port(server->listener));
    return client_new(url, server->certificate->pem);
}

TEST(replies_may_come_later_on_a_kept_connection)
{
    g_auto(Server) server = server_start(MINUTE);
    g_autoptr(CURL) client = client_of_server(&server, "https");
    ck_assert_int_eq(post(client, "first"), 200);
    ck_assert_int_eq(post(client, ""), 200);
    ck_assert_str_eq(reply, "later");
    long new_connections = -1;
    curl_easy_getinfo(client, CURLINFO_NUM_CONNECTS, &new_connections);
    ck_assert_int_eq(new_connections, 0);
}

TEST(bodies_and_headers_have_limits)
{
    g_auto(Server) server = server_start(MINUTE);
    g_autoptr(CURL) client = client_of_server(&server, "https");
    g_autofree char *text = g_strnfill(1000, 'x');
    ck_assert_int_eq(post(client, text + 900), 200);
    ck_assert_int_eq(post(client, text + 899), 413);
    curl_easy_setopt(client, CURLOPT_USERAGENT, text);
    ck_assert_int_eq(post(client, "short"), 400);
}

TEST(plain_http_is_not_served)
{
    g_auto(Server) server = server_start(MINUTE);
    g_autoptr(CURL) plain = client_of_server(&server, "http");
    ck_assert_int_eq(post(plain, "hello"), 0);
    g_autoptr(CURL) secure = client_of_server(&server, "https");
    ck_assert_int_eq(post(secure, "hello"), 200);
}

TEST(a_connection_past_the_limit_waits_until_an_idle_one_is_closed)
{
    g_auto(Server) server = server_start(500 * MILLISECOND);
    g_autoptr(CURL) silent = client_of_server(&server, "http");
    curl_easy_setopt(silent, CURLOPT_CONNECT_ONLY, 1L);
    ck_assert_int_eq(curl_easy_perform(silent), CURLE_OK);
    struct pollfd closed = {.events = POLLRDHUP};
    curl_easy_getinfo(silent, CURLINFO_ACTIVESOCKET, &closed.fd);

    g_autoptr(CURL) second = client_of_server(&server, "https");
    ck_assert_int_eq(post(second, "hello"), 200);
    ck_assert_int_eq(poll(&closed, 1, 0), 1);
}

/* The practice registry, and a client of it. */
typedef struct {
    PracticeRegistry *registry;
    PracticeAccess access;
    CURL *client;
} Practice;

static Practice practice_start(void)
{
    PracticeRegistry *registry = practice_registry_start(NULL);
    ck_assert_ptr_nonnull(registry);
    PracticeAccess access = practice_registry_access(registry);
    return (Practice){registry, access, client_new(access.url, access.certificate)};
}

/* In this order, the registry stops with a connection still open. */
static void practice_stop(Practice *practice)
{
    practice_registry_stop(practice->registry);
    curl_easy_cleanup(practice->client);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Practice, practice_stop)

static long call(const Practice *practice, const char *operation, const char *children)
{
    g_autofree char *envelope =
        g_strdup_printf("<e:Envelope xmlns:e='http://www.w3.org/2003/05/soap-envelope'><e:Body>"
                        "<%s xmlns='urn:cdc:iisb:2011'>%s</%s></e:Body></e:Envelope>",
                        operation, children, operation);
    return post(practice->client, envelope);
}

static long submit(const Practice *practice, const char *message)
{
    g_autoptr(GString) children = g_string_new(NULL);
    g_string_printf(children, "<username>%s</username><password>%s</password><hl7Message>",
                    practice->access.user_id, practice->access.password);
    ck_assert(xml_append_text(children, span_of(message), NULL));
    return call(practice, "submitSingleMessage", g_string_append(children, "</hl7Message>")->str);
}

#define HEADER(type) "MSH|^~\\&|EHR|CLINIC|||20260101||" type "|ID-1|T|2.5.1"
#define REPORT HEADER("VXU^V04") "\rPID|1||7^^^C^MR||A^B||20250101\rRXA|0|1|20260101||03^MMR\r"
#define QUERY HEADER("QBP^Q11") "\rQPD|Z34|TAG|7^^^C^MR\r"

TEST(a_query_finds_what_was_reported)
{
    g_auto(Practice) practice = practice_start();
    ck_assert_int_eq(submit(&practice, QUERY), 200);
    ck_assert_holds(reply, "QAK|TAG|NF|");
    ck_assert_int_eq(submit(&practice, REPORT), 200);
    ck_assert_holds(reply, "MSA|AA|ID-1&#");
    ck_assert_int_eq(submit(&practice, QUERY), 200);
    ck_assert_holds(reply, "QAK|TAG|OK|");
    ck_assert_holds(reply, "RXA|0|1|20260101||03^MMR");
}

TEST(segments_may_end_in_line_feeds)
{
    g_auto(Practice) practice = practice_start();
    g_autofree char *report = g_strdelimit(g_strdup(REPORT), "\r", '\n');
    ck_assert_int_eq(submit(&practice, report), 200);
    ck_assert_holds(reply, "MSA|AA|ID-1&#");
}

TEST(faulty_messages_get_negative_acknowledgements)
{
    static const char *const cases[][2] = {
        {HEADER("VXU^V04") "\rPID|1||7^^^C^MR||A^B\r", "birth date (PID-7)"},
        {HEADER("VXU^V04"), "MSA|AE|ID-1"},
        {HEADER("ADT^A01"), "MSA|AR|ID-1"},
        {"", "MSA|AR|"},
    };
    g_auto(Practice) practice = practice_start();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert_int_eq(submit(&practice, cases[i][0]), 200);
        ck_assert_holds(reply, cases[i][1]);
    }
}

TEST(connectivity_test_echoes_text_as_text)
{
    g_auto(Practice) practice = practice_start();
    ck_assert_int_eq(call(&practice, "connectivityTest", "<echoBack>&lt;a&amp;</echoBack>"), 200);
    ck_assert_holds(reply, "<return>&lt;a&amp;</return></connectivityTestResponse>");
}

TEST(each_mistake_gets_its_fault)
{
    g_auto(Practice) practice = practice_start();
    ck_assert_int_eq(post(practice.client, "MSH|"), 400);
    ck_assert_holds(reply, "not well-formed XML");
    ck_assert_int_eq(call(&practice, "submitBatch", ""), 400);
    ck_assert_holds(reply, "<UnsupportedOperationFault ");
    g_autofree char *large = g_strnfill(1024 * 1024 + 1, 'x');
    ck_assert_int_eq(submit(&practice, large), 400);
    ck_assert_holds(reply, "<MessageTooLargeFault ");
    ck_assert_int_eq(call(&practice, "submitSingleMessage", ""), 400);
    ck_assert_holds(reply, "<SecurityFault ");
    practice.access.password = "wrong";
    ck_assert_int_eq(submit(&practice, REPORT), 400);
    ck_assert_holds(reply, "<SecurityFault ");
}

TEST(an_outage_lasts_until_it_is_ended)
{
    g_auto(Practice) practice = practice_start();
    practice_registry_plan_outage(practice.registry, 1);
    ck_assert_int_eq(submit(&practice, REPORT), 200);
    ck_assert_int_eq(submit(&practice, REPORT), 503);
    ck_assert_int_eq(submit(&practice, REPORT), 503);
    practice_registry_end_outage(practice.registry);
    ck_assert_int_eq(submit(&practice, REPORT), 200);
}
