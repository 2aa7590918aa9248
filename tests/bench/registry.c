/* A registry that answers everything alike, as fast as one thread can. It knows no dialect: its
 * command line says how to find a request's control id, and what to put around that in the reply.
 *
 * Prints its loopback port. For each byte on standard input, prints one line with the control ids
 * received since the last, in order, each followed by a tab. Exits when standard input closes. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/evp.h>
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

#define REPLY_SIZE 4096
#define MLLP_END "\x1C\r"

#define USAGE                                                                                      \
    "usage: registry [OPTION...] OPENING BEFORE_ID AFTER_ID CLOSING\n"                             \
    "  -c FILE  use TLS, with this certificate\n"                                                  \
    "  -k FILE  and this key\n"                                                                    \
    "  -a FILE  demand a client certificate from this authority\n"                                 \
    "  -t TYPE  speak HTTP, with this Content-Type; otherwise MLLP\n"                              \
    "  -s TEXT  how a request writes the | between fields\n"                                       \
    "  -b       a request's message is in base64\n"                                                \
    "  -B       put the reply, from BEFORE_ID to AFTER_ID, in base64\n"                            \
    "  -T       after each control id, print its arrival in nanoseconds of CLOCK_MONOTONIC\n"      \
    "  -d MS    delay each reply"

#define REPLY_HEAD                                                                                 \
    "HTTP/1.1 200 OK\r\nContent-Type: %s\r\n"                                                      \
    "Date: Fri, 01 Jan 2027 12:00:00 GMT\r\nContent-Length: %zu\r\n\r\n"

static struct {
    const char *content_type; /* NULL for MLLP */
    const char *separator;
    bool base64_request;
    bool base64_reply;
    const char *opening;
    const char *before_id;
    const char *after_id;
    const char *closing;
} dialect = {.separator = "|", .opening = "", .before_id = "", .after_id = "", .closing = ""};

typedef struct Client {
    int fd;
    SSL *tls; /* NULL in the clear */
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

static bool with_times;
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
    client->fd = fd;
    if (context) {
        client->tls = must_have(SSL_new(context));
        SSL_set_fd(client->tls, fd);
        SSL_set_accept_state(client->tls);
    }
    watch(fd, client);
}

static void dismiss(Client *client)
{
    if (client->due)
        TAILQ_REMOVE(&delayed, client, link);
    close(client->fd);
    SSL_free(client->tls);
    ERR_clear_error();
    free(client->request);
    free(client);
}

/* A client waits for each reply, so there is always room for it. One that has gone away is noticed
 * at the next read. */
static void reply(Client *client)
{
    char plain[REPLY_SIZE];
    char encoded[2 * REPLY_SIZE];
    char *end =
        stpcpy(stpcpy(stpcpy(plain, dialect.before_id), client->control_id), dialect.after_id);
    if (dialect.base64_reply)
        EVP_EncodeBlock((unsigned char *)encoded, (unsigned char *)plain, (int)(end - plain));
    const char *ack = dialect.base64_reply ? encoded : plain;

    char text[3 * REPLY_SIZE];
    end = text;
    if (dialect.content_type)
        end += snprintf(text, REPLY_SIZE, REPLY_HEAD, dialect.content_type,
                        strlen(dialect.opening) + strlen(ack) + strlen(dialect.closing));
    end = stpcpy(stpcpy(stpcpy(end, dialect.opening), ack), dialect.closing);
    if (client->tls)
        SSL_write(client->tls, text, (int)(end - text));
    else
        send(client->fd, text, (size_t)(end - text), 0);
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
    if (!dialect.content_type)
        return strstr(client->request, MLLP_END) ? client->request : NULL;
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

static void note_control_id(Client *client, const char *text)
{
    size_t step = strlen(dialect.separator);
    const char *start = text;
    const char *end = strstr(text, "MSH");
    for (int field = 1; end && field <= 10; field++) {
        start = end + (field == 1 ? strlen("MSH") : step);
        end = strstr(start, dialect.separator);
    }
    if (!end || (size_t)(end - start) >= sizeof client->control_id)
        errx(EXIT_FAILURE, "a request has no MSH-10, or one that is too long");
    *stpncpy(client->control_id, start, (size_t)(end - start)) = '\0';
}

/* Decodes only as much as holds the control id. */
static void note_encoded_control_id(Client *client, const char *body)
{
    enum {
        ENOUGH = 160
    };
    unsigned char text[ENOUGH] = {0};
    const char *start = strstr(body, "TVNIf"); /* MSH| */
    if (!start || strnlen(start, ENOUGH) < ENOUGH ||
        EVP_DecodeBlock(text, (const unsigned char *)start, ENOUGH) < 0)
        errx(EXIT_FAILURE, "a request has no message in base64");
    note_control_id(client, (const char *)text);
}

static void take_request(Client *client, const char *body)
{
    if (dialect.base64_request)
        note_encoded_control_id(client, body);
    else
        note_control_id(client, body);
    must(fprintf(tally, "%s\t", client->control_id), "fprintf");
    if (with_times)
        must(fprintf(tally, "%" PRId64 "\t", now()), "fprintf");
    client->length = 0;

    if (delay == 0) {
        reply(client);
        return;
    }
    client->due = now() + delay;
    TAILQ_INSERT_TAIL(&delayed, client, link);
    reply_to_those_due();
}

/* The count of bytes added to the request: 0 for none yet, and -1 if the client has gone. */
static int receive(Client *client)
{
    char *room = client->request + client->length;
    int count = client->tls ? SSL_read(client->tls, room, READ_SIZE)
                            : (int)read(client->fd, room, READ_SIZE);
    if (count > 0)
        return count;
    bool waits = client->tls ? SSL_get_error(client->tls, count) == SSL_ERROR_WANT_READ
                             : count < 0 && errno == EAGAIN;
    return waits ? 0 : -1;
}

static void read_from(Client *client)
{
    do {
        if (client->capacity - client->length <= READ_SIZE) {
            client->capacity = 2 * (client->length + READ_SIZE);
            client->request = must_have(realloc(client->request, client->capacity));
        }
        int count = receive(client);
        if (count < 0)
            dismiss(client);
        if (count <= 0)
            return;
        client->length += (size_t)count;
        client->request[client->length] = '\0';
    } while (client->tls && SSL_has_pending(client->tls));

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

static void prepare_tls(const char *certificate, const char *key)
{
    context = must_have(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_read_ahead(context, 1);
    if (SSL_CTX_use_certificate_chain_file(context, certificate) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        errx(EXIT_FAILURE, "cannot use %s with %s", certificate, key);
}

static void demand_certificate(const char *authority)
{
    if (SSL_CTX_load_verify_file(context, authority) != 1)
        errx(EXIT_FAILURE, "cannot use %s", authority);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    /* Without one, OpenSSL fails a verified client that tries to resume its session. */
    SSL_CTX_set_session_id_context(context, (const unsigned char *)"bench", strlen("bench"));
}

static void read_options(int argc, char **argv)
{
    const char *certificate = NULL;
    const char *key = NULL;
    const char *authority = NULL;
    for (int option; (option = getopt(argc, argv, "c:k:a:t:s:bBTd:")) != -1;) {
        if (option == 'c')
            certificate = optarg;
        else if (option == 'k')
            key = optarg;
        else if (option == 'a')
            authority = optarg;
        else if (option == 't')
            dialect.content_type = optarg;
        else if (option == 's')
            dialect.separator = optarg;
        else if (option == 'b')
            dialect.base64_request = true;
        else if (option == 'B')
            dialect.base64_reply = true;
        else if (option == 'T')
            with_times = true;
        else if (option == 'd')
            delay = strtol(optarg, NULL, 10) * (NANOSECONDS / 1000);
        else
            errx(EXIT_FAILURE, USAGE);
    }
    if (argc - optind != 4 || !certificate != !key || (authority && !certificate))
        errx(EXIT_FAILURE, USAGE);
    if (certificate)
        prepare_tls(certificate, key);
    if (authority)
        demand_certificate(authority);
}

int main(int argc, char **argv)
{
    size_t total = 0;
    for (int i = 1; i < argc; i++)
        total += strlen(argv[i]);
    if (total > REPLY_SIZE - sizeof(Client))
        errx(EXIT_FAILURE, "the reply is too long");
    read_options(argc, argv);
    dialect.opening = argv[optind];
    dialect.before_id = argv[optind + 1];
    dialect.after_id = argv[optind + 2];
    dialect.closing = argv[optind + 3];
    (void)signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);

    tally = must_have(open_memstream(&tally_text, &tally_length));
    poller = must(epoll_create1(0), "epoll_create1");
    timer = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
    listen_on_loopback();
    watch(listener, &listener);
    watch(timer, &timer);
    watch(STDIN_FILENO, &tally);
    serve();
}
