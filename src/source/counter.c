#include "source/counter.h"

#include "format/hl7_format.h"
#include "source/hl7_ack.h"

#define RETRY_AFTER_SECONDS "30"
#define BUSY "smm cannot take messages now; try again later."

/* A form or XML can take three bytes for one of the message. */
#define GROWTH_BY_ESCAPES 3
#define ROOM_FOR_AN_ENVELOPE ((size_t)64 * 1024)

#define LARGEST_TO_STUDY_ON_THE_LOOP ((size_t)64 * 1024)

static const HttpsLimits limits = {
    .max_header_size = (size_t)32 * 1024,
    .idle_time = MINUTE,
    .request_time = 10 * MINUTE,
    .other_methods = UINT16_MAX, /* so that they get 405 */
};

struct Counter {
    Port *port;
    HttpsListener *listener;
    void (*serve)(const Visit *visit);
    bool has_pages;
    struct event *guess_timer;
    GQueue guesses;

    GQueue lessons;
    GThread *student; /* reads the first of them */
    struct event *lesson_read;
};

/* A large request, which waits to be read. */
typedef struct {
    Visit visit;
    Study study;
} Lesson;

/* A wrong login, which waits for its refusal and holds one of the sender's connections. */
typedef struct {
    HttpsExchange *exchange;
    HttpAnswer answer;
} Guess;

/* A request that is with the door. */
typedef struct {
    HttpsExchange *exchange;
    Tenant *tenant;
    Manners manners;
    void *context;
    char *address;
    Span content; /* the request's body, or else `copy` */
    GString *copy;
    bool is_hl7;
} Ticket;

static void send_answer(HttpsExchange *exchange, const HttpAnswer *answer)
{
    if (answer->status == STATUS_UNAUTHORIZED)
        https_add_header(exchange, "WWW-Authenticate", "Basic realm=\"smm\", charset=\"UTF-8\"");
    if (answer->status == HTTP_SERVUNAVAIL)
        https_add_header(exchange, "Retry-After", RETRY_AFTER_SECONDS);
    https_add_header(exchange, "X-Content-Type-Options", "nosniff");
    https_reply(exchange, answer->status, answer->type, span_of_string(answer->body));
}

void counter_answer(const Visit *visit, const HttpAnswer *answer, const char *cause)
{
    if (cause && answer->status != HTTP_OK)
        caller_refuse(visit->caller, cause);
    send_answer(visit->exchange, answer);
}

void counter_refuse(const Visit *visit, Tenant *tenant, Trouble trouble, const Manners *manners)
{
    g_auto(HttpAnswer) answer = {0};
    manners->trouble(manners->context, trouble, &answer);
    if (trouble.status != HTTP_SERVUNAVAIL)
        tenant_complain(tenant, "refused a request from %s: %s", caller_address(visit->caller),
                        trouble.cause);
    send_answer(visit->exchange, &answer);
}

static Trouble screen(const Visit *visit)
{
    HttpsExchange *exchange = visit->exchange;
    /* Browsers name the page's origin in every POST, and smm serves no page here. */
    if (https_header(exchange, "Origin"))
        return (Trouble){.status = STATUS_FORBIDDEN, .cause = "Web pages may not send here."};

    enum evhttp_cmd_type method = evhttp_request_get_command(exchange);
    bool has_pages = visit->counter->has_pages;
    if (method != EVHTTP_REQ_POST && !(method == EVHTTP_REQ_GET && has_pages)) {
        https_add_header(exchange, "Allow", has_pages ? "GET, POST" : "POST");
        return (Trouble){.status = HTTP_BADMETHOD, .cause = "Send messages with POST."};
    }
    const char *framing = https_header(exchange, "Transfer-Encoding");
    const char *encoding = https_header(exchange, "Content-Encoding");
    if ((framing && g_ascii_strcasecmp(framing, "chunked") != 0) ||
        (encoding && g_ascii_strcasecmp(encoding, "identity") != 0)) {
        https_add_header(exchange, "Accept-Encoding", "identity");
        return (Trouble){.status = STATUS_UNSUPPORTED_MEDIA,
                         .cause = "Send the body as it is, without compression."};
    }
    if (http_type_is(https_header(exchange, "Content-Type"), "multipart/"))
        return (Trouble){.status = STATUS_UNSUPPORTED_MEDIA,
                         .cause = "Send the message as the whole body, not as multipart."};
    return (Trouble){0};
}

static void on_request(HttpsExchange *exchange, Span body, void *owner)
{
    Counter *counter = owner;
    Visit visit = {.counter = counter, .exchange = exchange, .body = body};
    visit.caller = https_caller(counter->listener, exchange, &visit.tls);
    bool is_known = caller_is_known(visit.caller, visit.tls);
    Trouble trouble = {.status = STATUS_FORBIDDEN, .cause = "This sender is not allowed here."};
    if (is_known)
        trouble = screen(&visit);
    if (!trouble.status) {
        counter->serve(&visit);
        return;
    }
    /* Its body may not have been read. */
    https_add_header(exchange, "Connection", "close");
    g_auto(HttpAnswer) answer = {0};
    http_answer_trouble(&answer, trouble);
    counter_answer(&visit, &answer, is_known ? trouble.cause : NULL);
}

static void *read_lesson(void *data)
{
    const Lesson *lesson = data;
    lesson->study.read(lesson->study.data);
    event_active(lesson->visit.counter->lesson_read, 0, 0);
    return NULL;
}

static void end_lesson(Counter *counter, bool is_read)
{
    g_autofree Lesson *lesson = g_queue_pop_head(&counter->lessons);
    Visit *visit = &lesson->visit;
    visit->caller = https_caller(counter->listener, visit->exchange, &visit->tls);
    if (is_read && visit->caller) {
        lesson->study.serve(visit, lesson->study.data);
    } else {
        g_auto(HttpAnswer) answer = {0};
        http_answer_trouble(&answer, (Trouble){.status = HTTP_SERVUNAVAIL, .cause = BUSY});
        send_answer(visit->exchange, &answer);
    }
    lesson->study.free(lesson->study.data);
}

static void begin_lesson(Counter *counter)
{
    while (!counter->student && counter->lessons.length > 0) {
        counter->student =
            g_thread_try_new("student", read_lesson, g_queue_peek_head(&counter->lessons), NULL);
        if (!counter->student)
            end_lesson(counter, false);
    }
}

static void on_lesson_read(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Counter *counter = data;
    g_clear_pointer(&counter->student, g_thread_join);
    end_lesson(counter, true);
    begin_lesson(counter);
}

void counter_study(const Visit *visit, Study study)
{
    if (visit->body.length <= LARGEST_TO_STUDY_ON_THE_LOOP) {
        study.read(study.data);
        study.serve(visit, study.data);
        study.free(study.data);
        return;
    }
    g_queue_push_tail(&visit->counter->lessons,
                      g_memdup2(&(Lesson){*visit, study}, sizeof(Lesson)));
    begin_lesson(visit->counter);
}

static void refuse_guesses(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Counter *counter = data;
    for (Guess *guess; (guess = g_queue_pop_head(&counter->guesses)); g_free(guess)) {
        send_answer(guess->exchange, &guess->answer);
        http_answer_clear(&guess->answer);
    }
}

Tenant *counter_choose(const Visit *visit, Login login, const Manners *manners)
{
    g_autoptr(GString) room = g_string_new(NULL);
    if (login.user_id.length == 0)
        http_basic_login(https_header(visit->exchange, "Authorization"), room, &login);
    Tenant *tenant = caller_choose(visit->caller, visit->tls, login);
    if (tenant)
        return tenant;

    if (login.user_id.length == 0) {
        g_auto(HttpAnswer) answer = {0};
        Trouble trouble = {.status = STATUS_UNAUTHORIZED,
                           .cause = "Give a user name and a password."};
        manners->trouble(manners->context, trouble, &answer);
        send_answer(visit->exchange, &answer);
        return NULL;
    }
    Counter *counter = visit->counter;
    Guess *guess = g_new0(Guess, 1);
    guess->exchange = visit->exchange;
    manners->trouble(manners->context, (Trouble){.status = STATUS_FORBIDDEN, .cause = WRONG_LOGIN},
                     &guess->answer);
    if (counter->guesses.length == 0)
        evtimer_add(counter->guess_timer, &(struct timeval){.tv_sec = 1});
    g_queue_push_tail(&counter->guesses, guess);
    return NULL;
}

static void answer_outcome(const Ticket *ticket, const Outcome *outcome, HttpAnswer *answer)
{
    const Manners *manners = &ticket->manners;
    if (ticket->is_hl7) {
        g_autoptr(GString) ack = g_string_new(NULL);
        hl7_ack_answered(ticket->content, outcome, ACK_ALWAYS, ack);
        manners->success(ticket->context, span_of_string(ack), answer);
    } else if (outcome->verdict == VERDICT_ACCEPTED) {
        manners->success(ticket->context, span_of_string(outcome->response), answer);
    } else if (span_of_string(outcome->response).length > 0) {
        manners->rejection(ticket->context, outcome, answer);
    } else {
        Trouble trouble = {.status = STATUS_REJECTED,
                           .cause = outcome->reason ? outcome->reason : "It was rejected."};
        manners->trouble(ticket->context, trouble, answer);
    }
}

static void answer_refusal(const Ticket *ticket, const Welcome *welcome, HttpAnswer *answer)
{
    static const int statuses[] = {
        [WELCOME_REFUSED] = HTTP_BADREQUEST,
        [WELCOME_TOO_LARGE] = HTTP_ENTITYTOOLARGE,
        [WELCOME_NOT_NOW] = HTTP_SERVUNAVAIL,
        [WELCOME_NO_ANSWER] = STATUS_GATEWAY_TIMEOUT,
    };
    if (welcome->kind != WELCOME_NOT_NOW)
        tenant_complain(ticket->tenant, "gave an error to a request from %s: %s", ticket->address,
                        welcome->cause);
    /* An HL7 sender sets a message aside for a negative ACK, but would repeat it for an error. */
    Span hl7 = ticket->is_hl7 ? ticket->content : span_of(NULL);
    if (welcome->kind == WELCOME_REFUSED && hl7_tally(hl7).messages > hl7_tally(hl7).acks) {
        g_autoptr(GString) ack = g_string_new(NULL);
        hl7_ack_refused(hl7, welcome->cause, ACK_ALWAYS, ack);
        ticket->manners.success(ticket->context, span_of_string(ack), answer);
        return;
    }
    Trouble trouble = {statuses[welcome->kind], welcome->cause, ticket->content.length,
                       door_options(tenant_owner(ticket->tenant))->max_message_size};
    ticket->manners.trouble(ticket->context, trouble, answer);
}

static void on_welcome(void *data, const Welcome *welcome)
{
    Ticket *ticket = data;
    g_auto(HttpAnswer) answer = {0};
    if (welcome->kind == WELCOME_STORED)
        ticket->manners.success(ticket->context, welcome->answer, &answer);
    else if (welcome->kind == WELCOME_ANSWERED)
        answer_outcome(ticket, welcome->outcome, &answer);
    else
        answer_refusal(ticket, welcome, &answer);
    send_answer(ticket->exchange, &answer);
    g_clear_pointer(&ticket->copy, string_free);
    g_free(ticket->context);
    g_free(ticket->address);
    g_free(ticket);
}

void counter_receive(const Visit *visit, Tenant *tenant, Consignment consignment,
                     const Manners *manners)
{
    Door *door = tenant_owner(tenant);
    Span content = consignment.content;
    bool is_hl7 = door_options(door)->format == &hl7_format;
    if (!door_is_open(door)) {
        counter_refuse(visit, tenant, (Trouble){.status = HTTP_SERVUNAVAIL, .cause = BUSY},
                       manners);
        return;
    }
    if (is_hl7 && hl7_tally(content).messages > HL7_MOST_ACKS) {
        counter_refuse(visit, tenant, (Trouble){.status = HTTP_BADREQUEST, .cause = HL7_TOO_MANY},
                       manners);
        return;
    }
    Ticket *ticket = g_new(Ticket, 1);
    *ticket = (Ticket){
        .exchange = visit->exchange,
        .tenant = tenant,
        .manners = *manners,
        .context = g_memdup2(manners->context, manners->context_size),
        .address = g_strdup(caller_address(visit->caller)),
        .content = content,
        .is_hl7 = is_hl7,
    };
    if (content.data != visit->body.data) {
        ticket->copy = g_string_new_len(content.data, (gssize)content.length);
        ticket->content = span_of_string(ticket->copy);
        https_drop_body(visit->exchange);
    }
    g_autoptr(GString) ack = g_string_new(NULL);
    if (is_hl7)
        hl7_ack_stored(ticket->content, ACK_ALWAYS, ack);
    const char *key = https_header(visit->exchange, "Idempotency-Key");
    if (key)
        consignment.token = span_of(key);
    consignment.content = ticket->content;
    consignment.sender = caller_name(visit->caller);
    consignment.answer = span_of_string(ack);
    door_receive(door, &consignment, on_welcome, ticket);
}

void *counter_open(Port *port, struct evconnlistener *socket, void (*serve)(const Visit *visit),
                   bool has_pages, GError **error)
{
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){.port = port, .serve = serve, .has_pages = has_pages};
    counter->guess_timer = evtimer_new(evconnlistener_get_base(socket), refuse_guesses, counter);
    counter->lesson_read =
        event_new(evconnlistener_get_base(socket), -1, 0, on_lesson_read, counter);
    HttpsOptions options = {.limits = limits, .handle = on_request, .owner = counter};
    counter->listener = https_listener_on_port(port, socket, &options, error);
    if (!counter->listener)
        g_clear_pointer(&counter, counter_close);
    return counter;
}

void counter_close(void *data)
{
    Counter *counter = data;
    refuse_guesses(-1, 0, counter);
    event_free(counter->guess_timer);
    g_clear_pointer(&counter->student, g_thread_join);
    while (counter->lessons.length > 0)
        end_lesson(counter, false);
    event_free(counter->lesson_read);
    g_clear_pointer(&counter->listener, https_listener_free);
    g_free(counter);
}

static void find_largest(void *door, void *largest)
{
    *(size_t *)largest = MAX(*(size_t *)largest, door_options(door)->max_message_size);
}

void *counter_join(const Protocol *protocol, Door *door, GError **error)
{
    Tenant *tenant = port_join(protocol, &door_options(door)->access, door_log(door), door, error);
    if (!tenant)
        return NULL;
    const Counter *counter = tenant_server(tenant);
    size_t largest = 0;
    port_visit(counter->port, find_largest, &largest);
    https_listener_limit_body(counter->listener,
                              GROWTH_BY_ESCAPES * largest + ROOM_FOR_AN_ENVELOPE);
    return tenant;
}

void counter_resume(G_GNUC_UNUSED void *tenant)
{
    /* Nobody waits here: each request asks the door anew. */
}

void counter_leave(void *tenant)
{
    port_leave(tenant);
}

/* Clears `*format` if it is the folder's. */
static void cross_off(void *door, void *format)
{
    if (door_options(door)->format == *(const Format **)format)
        *(const Format **)format = NULL;
}

bool counter_takes(const Counter *counter, const Format *format)
{
    port_visit(counter->port, cross_off, (void *)&format);
    return !format;
}
