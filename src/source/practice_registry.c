#include "source/practice_registry.h"

#include "listen/https_listener.h"
#include "source/cdc_service.h"
#include "source/practice_records.h"
#include "util/clock.h"

#include <event2/thread.h>
#include <openssl/rand.h>
#include <stdatomic.h>

#define LOOPBACK "127.0.0.1"
#define USER_ID "demo"
#define MAX_MESSAGE_SIZE ((size_t)1024 * 1024)

static const HttpsLimits limits = {
    .max_body_size = 4 * MAX_MESSAGE_SIZE,
    .max_header_size = 16 * 1024,
    .idle_time = MINUTE,
    .max_connections = 16,
};

struct PracticeRegistry {
    char *url;
    char *password;
    Certificate *certificate;
    PracticeRecords *records;

    atomic_uint messages_taken;
    atomic_uint outage_at; /* a value of `messages_taken` */

    struct event_base *loop;
    HttpsListener *listener;
    GThread *thread;
};

static void take_message(PracticeRegistry *registry, const SoapRequest *request,
                         const CdcCall *call, HttpAnswer *answer)
{
    Access account = {.user_id = (char[]){USER_ID}, .password = registry->password};
    if (!access_allows_login(&account, call->login)) {
        cdc_answer_trouble(&request->reply_to, call->edition,
                           (Trouble){.status = STATUS_FORBIDDEN, .cause = WRONG_LOGIN}, answer);
    } else if (call->text->len > MAX_MESSAGE_SIZE) {
        cdc_answer_trouble(&request->reply_to, call->edition,
                           (Trouble){HTTP_ENTITYTOOLARGE, "A message may have at most 1 MB.",
                                     call->text->len, MAX_MESSAGE_SIZE},
                           answer);
    } else {
        registry->messages_taken++;
        g_autoptr(GString) reply =
            practice_records_answer(registry->records, span_of_string(call->text));
        cdc_answer(&request->reply_to, call->edition, span_of_string(reply), answer);
    }
}

static void on_request(HttpsExchange *exchange, Span body, void *owner)
{
    PracticeRegistry *registry = owner;
    if (registry->messages_taken >= registry->outage_at) {
        https_reply(exchange, HTTP_SERVUNAVAIL, "text/plain", span_of("Down for maintenance.\n"));
        return;
    }
    g_auto(HttpAnswer) answer = {0};
    g_auto(SoapRequest) request = {0};
    g_auto(CdcCall) call = {0};
    if (cdc_read(body, https_header(exchange, "Content-Type"), false, &request, &call, &answer))
        take_message(registry, &request, &call, &answer);
    https_reply(exchange, answer.status, answer.type, span_of_string(answer.body));
}

static bool open_account(PracticeRegistry *registry, GError **error)
{
    unsigned char secret[18];
    if (RAND_bytes(secret, sizeof secret) != 1)
        return fail(error, "OpenSSL gives no random bytes for a password");
    registry->password = g_base64_encode(secret, sizeof secret);
    return true;
}

static bool listen_on_loopback(PracticeRegistry *registry, GError **error)
{
    registry->certificate = certificate_new("smm practice registry", LOOPBACK, error);
    if (!registry->certificate)
        return false;
    registry->loop = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    if (!registry->loop)
        return fail_errno(error, "cannot make an event loop");

    HttpsOptions options = {
        .address = LOOPBACK,
        .certificate = registry->certificate,
        .limits = limits,
        .handle = on_request,
        .owner = registry,
    };
    registry->listener = https_listener_new(registry->loop, &options, error);
    if (!registry->listener)
        return false;
    registry->url =
        g_strdup_printf("https://" LOOPBACK ":%u/iis", https_listener_port(registry->listener));
    return true;
}

static void *run_loop(void *loop)
{
    event_base_dispatch(loop);
    return NULL;
}

PracticeRegistry *practice_registry_start(GError **error)
{
    g_autoptr(PracticeRegistry) registry = g_new0(PracticeRegistry, 1);
    registry->records = practice_records_new();
    practice_registry_end_outage(registry);
    if (!open_account(registry, error) || !listen_on_loopback(registry, error))
        return NULL;
    registry->thread = g_thread_try_new("practice", run_loop, registry->loop, error);
    return registry->thread ? g_steal_pointer(&registry) : NULL;
}

void practice_registry_stop(PracticeRegistry *registry)
{
    if (registry->thread) {
        /* Unlike a break, an exit is not lost on a loop that has yet to start. */
        event_base_loopexit(registry->loop, NULL);
        g_thread_join(registry->thread);
    }
    g_clear_pointer(&registry->listener, https_listener_free);
    g_clear_pointer(&registry->loop, event_base_free);
    g_clear_pointer(&registry->certificate, certificate_free);
    practice_records_free(registry->records);
    g_free(registry->password);
    g_free(registry->url);
    g_free(registry);
}

PracticeAccess practice_registry_access(const PracticeRegistry *registry)
{
    return (PracticeAccess){
        .url = registry->url,
        .user_id = USER_ID,
        .password = registry->password,
        .certificate = registry->certificate->pem,
    };
}

void practice_registry_plan_outage(PracticeRegistry *registry, unsigned messages)
{
    registry->outage_at = registry->messages_taken + messages;
}

void practice_registry_end_outage(PracticeRegistry *registry)
{
    registry->outage_at = UINT_MAX;
}
