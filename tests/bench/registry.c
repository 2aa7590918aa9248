/* An HTTPS registry that accepts everything, as fast as one thread can.
 *
 * Prints its loopback port. For each byte on standard input, prints one line with the control ids
 * received since the last, in order. Exits when standard input closes. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS INT64_C(1000000000)
#define READ_SIZE 16384

#define REPLY_HEAD                                                                                 \
    "HTTP/1.1 200 OK\r\nContent-Type: application/soap+xml; charset=utf-8\r\n"                     \
    "Date: Fri, 01 Jan 2027 12:00:00 GMT\r\nContent-Length: %zu\r\n\r\n"
#define BEFORE_ID                                                                                  \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"                                                   \
    "<soap:Envelope xmlns:soap=\"http://www.w3.org/2003/05/soap-envelope\"><soap:Body>"            \
    "<submitSingleMessageResponse xmlns=\"urn:cdc:iisb:2011\"><return>"                            \
    "MSH|^~\\&amp;|IIS|STATE|EHR|CLINIC|20270101120000-0500||ACK^V04^ACK|20270101120000.1|P|"      \
    "2.5.1|||NE|NE|||||Z23^CDCPHINVS&#13;MSA|AA|"
#define AFTER_ID "&#13;</return></submitSingleMessageResponse></soap:Body></soap:Envelope>"

typedef struct Client {
    SSL *tls;
    char *request;
    size_t length;
    size_t capacity;
    char control_id[200];
    int64_t due; /* 0 unless its reply is being delayed */
    TAILQ_ENTRY(Client) link;
} Client;

static SSL_CTX *context;
static int poller;
static int listener;
static int timer;
static int64_t delay;

/* Every delay is the same, so this stays sorted. */
static TAILQ_HEAD(, Client) delayed = TAILQ_HEAD_INITIALIZER(delayed);

static FILE *tally;
static char *tally_text;
static size_t tally_length;

static int must(int result, const char *call)
{
    if (result < 0)
        err(EXIT_FAILURE, "%s", call);
    return result;
}

static void *must_have(void *memory)
{
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static void watch(int fd, void *owner)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = owner};
    must(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static void welcome(void)
{
    int fd = must(accept4(listener, NULL, NULL, SOCK_NONBLOCK), "accept");
    must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    Client *client = must_have(calloc(1, sizeof *client));
    client->tls = must_have(SSL_new(context));
    SSL_set_fd(client->tls, fd);
    SSL_set_accept_state(client->tls);
    watch(fd, client);
}

static void dismiss(Client *client)
{
    if (client->due)
        TAILQ_REMOVE(&delayed, client, link);
    close(SSL_get_fd(client->tls));
    SSL_free(client->tls);
    ERR_clear_error();
    free(client->request);
    free(client);
}

/* A client waits for each reply, so there is always room for it. One that has gone away is noticed
 * at the next read. */
static void reply(Client *client)
{
    char text[1024];
    size_t body_length = strlen(BEFORE_ID AFTER_ID) + strlen(client->control_id);
    int length = snprintf(text, sizeof text, REPLY_HEAD BEFORE_ID "%s" AFTER_ID, body_length,
                          client->control_id);
    SSL_write(client->tls, text, length);
}

static void reply_to_those_due(void)
{
    Client *first;
    while ((first = TAILQ_FIRST(&delayed)) && first->due <= now()) {
        TAILQ_REMOVE(&delayed, first, link);
        first->due = 0;
        reply(first);
    }
    /* Setting the timer, even to nothing, also makes it unreadable again. */
    int64_t due = first ? first->due : 0;
    struct itimerspec next = {.it_value = {due / NANOSECONDS, due % NANOSECONDS}};
    must(timerfd_settime(timer, TFD_TIMER_ABSTIME, &next, NULL), "timerfd_settime");
}

/* NULL until the whole request is here. */
static const char *find_body(const Client *client)
{
    const char *blank_line = strstr(client->request, "\r\n\r\n");
    if (!blank_line)
        return NULL;
    const char *header = strcasestr(client->request, "\nContent-Length:");
    if (!header)
        errx(EXIT_FAILURE, "a request has no Content-Length");
    const char *body = blank_line + 4;
    size_t received = client->length - (size_t)(body - client->request);
    return received >= strtoul(strchr(header, ':') + 1, NULL, 10) ? body : NULL;
}

static void take_request(Client *client, const char *body)
{
    const char *bar = strstr(body, "MSH|");
    for (int field = 1; bar && field < 10; field++)
        bar = strchr(bar + 1, '|');
    if (!bar)
        errx(EXIT_FAILURE, "a request has no MSH-10");
    size_t length = strcspn(bar + 1, "|");
    if (length >= sizeof client->control_id)
        errx(EXIT_FAILURE, "a request's MSH-10 is too long");
    *stpncpy(client->control_id, bar + 1, length) = '\0';
    must(fprintf(tally, "%s ", client->control_id), "fprintf");
    client->length = 0;

    if (delay == 0) {
        reply(client);
        return;
    }
    client->due = now() + delay;
    TAILQ_INSERT_TAIL(&delayed, client, link);
    reply_to_those_due();
}

static void read_from(Client *client)
{
    do {
        if (client->capacity - client->length <= READ_SIZE) {
            client->capacity = 2 * (client->length + READ_SIZE);
            client->request = must_have(realloc(client->request, client->capacity));
        }
        int count = SSL_read(client->tls, client->request + client->length, READ_SIZE);
        if (count <= 0) {
            if (SSL_get_error(client->tls, count) != SSL_ERROR_WANT_READ)
                dismiss(client);
            return;
        }
        client->length += (size_t)count;
        client->request[client->length] = '\0';
    } while (SSL_has_pending(client->tls));

    const char *body = find_body(client);
    if (body)
        take_request(client, body);
}

static void print_tally(void)
{
    char byte;
    if (read(STDIN_FILENO, &byte, 1) != 1)
        exit(EXIT_SUCCESS);
    must(fflush(tally), "fflush");
    printf("%.*s\n", (int)tally_length, tally_text);
    must(fseek(tally, 0, SEEK_SET), "fseek");
}

static void listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    must(bind(listener, (struct sockaddr *)&address, size), "bind");
    must(listen(listener, SOMAXCONN), "listen");
    must(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    printf("%u\n", ntohs(address.sin_port));
}

static void serve(void)
{
    for (;;) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, -1);
        for (int i = 0; i < count; i++) {
            void *owner = events[i].data.ptr;
            if (owner == &listener)
                welcome();
            else if (owner == &timer)
                reply_to_those_due();
            else if (owner == &tally)
                print_tally();
            else
                read_from(owner);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(EXIT_FAILURE, "usage: registry CERTIFICATE KEY DELAY_IN_MILLISECONDS");
    delay = strtol(argv[3], NULL, 10) * (NANOSECONDS / 1000);
    (void)signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);

    context = must_have(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_read_ahead(context, 1);
    if (SSL_CTX_use_certificate_chain_file(context, argv[1]) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, argv[2], SSL_FILETYPE_PEM) != 1)
        errx(EXIT_FAILURE, "cannot use %s with %s", argv[1], argv[2]);

    tally = must_have(open_memstream(&tally_text, &tally_length));
    poller = must(epoll_create1(0), "epoll_create1");
    timer = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
    listen_on_loopback();
    watch(listener, &listener);
    watch(timer, &timer);
    watch(STDIN_FILENO, &tally);
    serve();
}
