#include "web/server.h"

#include "daemon/process.h"
#include "listen/https_listener.h"
#include "util/clock.h"
#include "web/api.h"
#include "web/errands.h"
#include "web/guard.h"
#include "web/page.h"
#include "web/token.h"

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_TOO_MANY = 429,

    MOST_WAITING = 32,
    SECONDS_BETWEEN_SAMPLES = 60,
    SECONDS_FOR_A_GUESS = 1,
};

static const HttpsLimits limits = {
    .max_body_size = 16 * 1024,
    .max_header_size = 32 * 1024,
    .idle_time = 30 * SECOND,
    .request_time = 5 * SECOND,
    .other_methods = EVHTTP_REQ_GET,
    .max_connections = 48,
};

static const char *const safety_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cache-Control", "no-store"},
    /* Until it shows a pass, a client queues anew each time, and so cannot keep others out. */
    {"Connection", "close"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

struct WebServer {
    Desk desk;
    Certificate *certificate;
    Guard *guard;

    struct event_base *loop;
    HttpsListener *listener;
    Errands *errands;
    Errands *dialling; /* apart, so that servers that hang cannot stall the page */
    GThread *thread;
    bool stopping;

    struct event *sample_timer;
    struct event *guess_timer;
    GQueue guesses; /* exchanges that are made to wait for their refusal */
};

typedef struct {
    HttpsExchange *exchange;
    const Route *route;
    Call call;
} Job;

static void say(HttpsExchange *exchange, int status, const char *sentence)
{
    g_autofree char *line = g_strconcat(sentence, "\n", NULL);
    https_reply(exchange, status, TEXT_CONTENT_TYPE, span_of(line));
}

static bool insist_on_method(HttpsExchange *exchange, bool post)
{
    if ((evhttp_request_get_command(exchange) == EVHTTP_REQ_POST) == post)
        return true;
    https_add_header(exchange, "Allow", post ? "POST" : "GET");
    say(exchange, HTTP_BADMETHOD, post ? "Use POST here." : "Use GET here.");
    return false;
}

static const char *content_type_of(const char *name)
{
    if (g_str_has_suffix(name, ".js"))
        return "text/javascript; charset=utf-8";
    if (g_str_has_suffix(name, ".css"))
        return "text/css; charset=utf-8";
    return g_str_has_suffix(name, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

static const Embedded *find_file(const char *path)
{
    const char *name = g_str_equal(path, "/") ? "/index.html" : path;
    for (const Embedded *file = page_files; name[0] == '/' && file->name; file++)
        if (g_str_equal(name + 1, file->name))
            return file;
    return NULL;
}

static void on_guesses_due(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    WebServer *server = data;
    while (server->guesses.length > 0)
        say(g_queue_pop_head(&server->guesses), HTTP_TOO_MANY,
            "That is not the token, and there have been many wrong ones.");
}

/* A guess holds one of the few connections meanwhile, even if the guesser hangs up. */
static void refuse_slowly(WebServer *server, HttpsExchange *exchange)
{
    if (server->guesses.length == 0)
        evtimer_add(server->guess_timer, &(struct timeval){.tv_sec = SECONDS_FOR_A_GUESS});
    g_queue_push_tail(&server->guesses, exchange);
}

static bool insist_on_pass(WebServer *server, HttpsExchange *exchange, Pass least)
{
    if (guard_is_cross_site(https_header(exchange, "Host"), https_header(exchange, "Origin"),
                            https_header(exchange, "Sec-Fetch-Site"))) {
        say(exchange, HTTP_FORBIDDEN, "Requests from other sites are refused.");
        return false;
    }
    Pass pass = guard_check(server->guard, https_header(exchange, "Authorization"));
    if (pass >= least) {
        evhttp_remove_header(evhttp_request_get_output_headers(exchange), "Connection");
        return true;
    }
    https_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"smm\"");
    if (pass == PASS_GUESSED)
        refuse_slowly(server, exchange);
    else
        say(exchange, HTTP_UNAUTHORIZED,
            pass == PASS_NONE ? "Give the token in the header \"Authorization: Bearer TOKEN\"."
                              : "That is not the token.");
    return false;
}

static void log_in(WebServer *server, HttpsExchange *exchange)
{
    if (!insist_on_pass(server, exchange, PASS_TOKEN) || !insist_on_method(exchange, true))
        return;
    g_autoptr(Secret) session = guard_open_session(server->guard);
    say(exchange, HTTP_OK, session);
}

static void log_out(WebServer *server, HttpsExchange *exchange)
{
    if (!insist_on_pass(server, exchange, PASS_SESSION) || !insist_on_method(exchange, true))
        return;
    guard_close_session(server->guard, https_header(exchange, "Authorization"));
    say(exchange, HTTP_OK, "Signed out.");
}

static void job_work(void *data)
{
    Job *job = data;
    api_answer(job->route, &job->call);
}

static void job_done(void *data, bool worked)
{
    Job *job = data;
    Call *call = &job->call;
    if (!worked)
        call_say(
            call, HTTP_SERVUNAVAIL,
            job->route->flags & ROUTE_DIALS
                ? "Earlier tests are still waiting for an answer. Try again when one has ended."
                : "smm is busy with other requests. Try again in a moment.");
    https_reply(job->exchange, call->status, call->content_type, span_of_string(call->out));
    evhttp_clear_headers(&call->parameters);
    string_free(call->out);
    g_free(call->by);
    g_free(job);
}

static char *describe_asker(HttpsExchange *exchange)
{
    char *address = NULL;
    uint16_t port = 0;
    evhttp_connection_get_peer(evhttp_request_get_connection(exchange), &address, &port);
    return g_strdup_printf("the web page (from %s)", address);
}

static void start_job(WebServer *server, HttpsExchange *exchange, const Route *route, Span body)
{
    bool post = route->flags & ROUTE_POST;
    if (!insist_on_method(exchange, post))
        return;
    Job *job = g_new(Job, 1);
    Call call = {.desk = &server->desk, .by = describe_asker(exchange), .out = g_string_new(NULL)};
    *job = (Job){exchange, route, call};

    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange));
    g_autofree char *form = span_dup(post ? body : span_of(query));
    if (evhttp_parse_query_str(form, &job->call.parameters) != 0 || strstr(form, "%00")) {
        call_say(&job->call, HTTP_BADREQUEST, "Give the parameters as NAME=VALUE&NAME=VALUE.");
        job_done(job, true);
        return;
    }
    errands_add(route->flags & ROUTE_DIALS ? server->dialling : server->errands, job_work, job_done,
                job);
}

static void on_request(HttpsExchange *exchange, Span body, void *owner)
{
    WebServer *server = owner;
    for (size_t i = 0; i < G_N_ELEMENTS(safety_headers); i++)
        https_add_header(exchange, safety_headers[i][0], safety_headers[i][1]);
    const char *path = span_of(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange))).data;
    const Route *route = api_find_route(path);
    const Embedded *file = find_file(path);

    if (server->stopping)
        say(exchange, HTTP_SERVUNAVAIL, "smm is stopping.");
    else if (!guard_knows_host(server->guard, https_header(exchange, "Host")))
        say(exchange, HTTP_FORBIDDEN,
            "smm does not go by this host name. Add it to 'hosts' under [web] in smm.ini.");
    else if (g_str_equal(path, "/api/login"))
        log_in(server, exchange);
    else if (g_str_equal(path, "/api/logout"))
        log_out(server, exchange);
    else if (!route && !file)
        say(exchange, HTTP_NOTFOUND, "There is no such page.");
    else if (file && insist_on_method(exchange, false))
        https_reply(exchange, HTTP_OK, content_type_of(file->name), span_of(file->text));
    else if (!file && (route->flags & ROUTE_OPEN || insist_on_pass(server, exchange, PASS_SESSION)))
        start_job(server, exchange, route, body);
}

static void sample_work(void *data)
{
    const WebServer *server = data;
    g_autoptr(GPtrArray) all = board_read(server->desk.board, SECONDS_BETWEEN_SAMPLES * SECOND / 2);
    charts_sample_all(server->desk.charts, all);
}

static void sample_done(void *data, G_GNUC_UNUSED bool worked)
{
    WebServer *server = data;
    evtimer_add(server->sample_timer, &(struct timeval){.tv_sec = SECONDS_BETWEEN_SAMPLES});
}

static void on_sample_due(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    WebServer *server = data;
    if (!server->stopping)
        errands_add(server->errands, sample_work, sample_done, server);
}

static void *serve(void *loop)
{
    process_block_signals();
    event_base_dispatch(loop);
    return NULL;
}

/* Leaves `*certificate` NULL if none is set. */
static bool load_certificate(const WebSettings *settings, Certificate **certificate, GError **error)
{
    if (!settings->certificate)
        return !settings->key || fail(error, "it has a 'key', but no 'certificate'");
    const char *key = settings->key ? settings->key : settings->certificate;
    *certificate = certificate_load(settings->certificate, key, error);
    return *certificate != NULL;
}

static bool insist_on_token_file(const WebSettings *settings, GError **error)
{
    return settings->token_file || fail(error, "it needs a 'token_file'");
}

static bool load_secrets(WebServer *server, const WebSettings *settings, GError **error)
{
    if (!insist_on_token_file(settings, error) ||
        !load_certificate(settings, &server->certificate, error))
        return false;
    server->desk.certificate = server->certificate;
    g_autoptr(Secret) token = token_load(settings->token_file, error);
    if (token)
        server->guard = guard_new(token, settings, server->certificate);
    return token != NULL;
}

static HttpsListener *listen_on(const char *address, WebServer *server, GError **error)
{
    g_autoptr(GString) numeric = g_string_new(address);
    if (g_str_has_prefix(address, "localhost"))
        g_string_replace(numeric, "localhost", "127.0.0.1", 1);
    HttpsOptions options = {numeric->str, server->certificate, limits, on_request, server};
    return https_listener_new(server->loop, &options, error);
}

static bool start_listening(WebServer *server, const char *address, GError **error)
{
    server->listener = listen_on(address, server, error);
    server->thread = server->listener ? g_thread_try_new("web", serve, server->loop, error) : NULL;
    return server->thread != NULL;
}

/* On a port of the kernel's choice, since a running smm has the real one. */
static bool could_listen(const char *address, Certificate *certificate, GError **error)
{
    WebServer idle = {.certificate = certificate, .loop = event_base_new()};
    if (!idle.loop)
        return fail_errno(error, "cannot make an event loop");
    g_autofree char *host = g_strndup(address, (size_t)(strrchr(address, ':') - address));
    HttpsListener *listener = listen_on(host, &idle, error);
    bool could = listener != NULL;
    g_clear_pointer(&listener, https_listener_free);
    event_base_free(idle.loop);
    return could;
}

bool web_check(const WebSettings *settings, GError **error)
{
    g_autoptr(Certificate) certificate = NULL;
    if (!insist_on_token_file(settings, error) || !load_certificate(settings, &certificate, error))
        return false;
    if (certificate && X509_cmp_current_time(X509_get0_notAfter(certificate->x509)) < 0)
        return fail(error, "the certificate %s has expired; renew it", settings->certificate);
    return token_check(settings->token_file, error) &&
           could_listen(settings->listen, certificate, error);
}

WebServer *web_start(const WebSettings *settings, const char *const *roots, ConnectionCheck check,
                     GError **error)
{
    struct event_base *loop = event_base_new();
    if (!loop) {
        fail_errno(error, "cannot make an event loop for the web page");
        return NULL;
    }
    WebServer *server = g_new0(WebServer, 1);
    server->desk = (Desk){board_new(roots), charts_new(), check, NULL};
    server->loop = loop;
    server->errands = errands_new(loop, MOST_WAITING);
    server->dialling = errands_new(loop, 0);
    server->guess_timer = evtimer_new(loop, on_guesses_due, server);
    server->sample_timer = evtimer_new(loop, on_sample_due, server);
    evtimer_add(server->sample_timer, &(struct timeval){.tv_sec = 1});
    if (load_secrets(server, settings, error) && start_listening(server, settings->listen, error))
        return server;

    g_prefix_error(error, "cannot serve the web page: ");
    G_GNUC_UNUSED bool nothing_was_started = web_stop(server);
    return NULL;
}

char *web_warning(const WebSettings *settings)
{
    g_autoptr(Certificate) certificate = NULL;
    load_certificate(settings, &certificate, NULL);
    return desk_warning(&(Desk){.certificate = certificate});
}

uint16_t web_port(const WebServer *server)
{
    return https_listener_port(server->listener);
}

bool web_stop(WebServer *server)
{
    if (!server)
        return true;
    if (server->thread) {
        event_base_loopexit(server->loop, NULL);
        g_thread_join(server->thread);
    }
    server->stopping = true;
    on_guesses_due(-1, 0, server);
    bool idle = errands_free(server->errands);
    idle &= errands_free(server->dialling);
    g_clear_pointer(&server->listener, https_listener_free);
    if (!idle)
        return false;

    event_free(server->guess_timer);
    event_free(server->sample_timer);
    event_base_free(server->loop);
    g_clear_pointer(&server->guard, guard_free);
    g_clear_pointer(&server->certificate, certificate_free);
    charts_free(server->desk.charts);
    board_free(server->desk.board);
    g_free(server);
    return true;
}
