/* Senders on loopback, each of which waits for its answer before it sends again.
 *
 * REQUESTS holds whole requests, each followed by a NUL. An answer ends with END; if it has a
 * Content-Length, that many bytes later. Prints a line with the seconds from the first request to
 * the last answer, then the answers in the order of the requests, each followed by a NUL. */
#include <err.h>
#include <glib.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define PATIENCE_MILLISECONDS 60000
#define CONTENT_LENGTH "\r\nContent-Length:"

typedef struct {
    const char *request;
    size_t length;
    GString *answer;
} Exchange;

typedef struct {
    int fd;
    Exchange *exchange;
} Sender;

static GArray *read_requests(const char *path)
{
    char *text;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, NULL))
        errx(EXIT_FAILURE, "cannot read %s", path);
    GArray *exchanges = g_array_new(false, false, sizeof(Exchange));
    for (const char *next = text; next < text + size; next += strlen(next) + 1) {
        Exchange exchange = {next, strlen(next), g_string_sized_new(255)};
        g_array_append_val(exchanges, exchange);
    }
    return exchanges;
}

static void connect_sender(Sender *sender, uint16_t port, int epoll)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = sender};
    sender->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (sender->fd < 0 || connect(sender->fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        setsockopt(sender->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, sender->fd, &event) < 0)
        err(EXIT_FAILURE, "cannot connect");
}

static void send_next(Sender *sender, GArray *exchanges)
{
    static unsigned sent;
    if (sent == exchanges->len)
        return;
    Exchange *exchange = sender->exchange = &g_array_index(exchanges, Exchange, sent++);
    if (write(sender->fd, exchange->request, exchange->length) != (ssize_t)exchange->length)
        err(EXIT_FAILURE, "cannot send");
}

static bool is_whole(const GString *answer, const char *end)
{
    const char *found = strstr(answer->str, end);
    if (!found)
        return false;
    const char *header = strstr(answer->str, CONTENT_LENGTH);
    size_t body = header ? strtoul(header + strlen(CONTENT_LENGTH), NULL, 10) : 0;
    return answer->len >= (size_t)(found - answer->str) + strlen(end) + body;
}

static void receive(const Sender *sender)
{
    char buffer[4096];
    ssize_t length = read(sender->fd, buffer, sizeof buffer);
    if (length <= 0)
        errx(EXIT_FAILURE, "the listener closed a connection");
    g_string_append_len(sender->exchange->answer, buffer, length);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(EXIT_FAILURE, "usage: senders PORT COUNT END REQUESTS");
    GArray *exchanges = read_requests(argv[4]);
    int count = (int)strtol(argv[2], NULL, 10);
    g_autofree Sender *senders = g_new0(Sender, count);
    g_autofree struct epoll_event *events = g_new(struct epoll_event, count);
    int epoll = epoll_create1(0);
    for (int i = 0; i < count; i++)
        connect_sender(&senders[i], (uint16_t)strtol(argv[1], NULL, 10), epoll);

    int64_t start = g_get_monotonic_time();
    for (int i = 0; i < count; i++)
        send_next(&senders[i], exchanges);
    for (unsigned answered = 0; answered < exchanges->len;) {
        int ready = epoll_wait(epoll, events, count, PATIENCE_MILLISECONDS);
        if (ready <= 0)
            errx(EXIT_FAILURE, "no answer after %u", answered);
        for (int i = 0; i < ready; i++) {
            Sender *sender = events[i].data.ptr;
            receive(sender);
            if (is_whole(sender->exchange->answer, argv[3])) {
                answered++;
                send_next(sender, exchanges);
            }
        }
    }
    printf("%.6f\n", (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);

    for (unsigned i = 0; i < exchanges->len; i++)
        printf("%s%c", g_array_index(exchanges, Exchange, i).answer->str, '\0');
    return EXIT_SUCCESS;
}
