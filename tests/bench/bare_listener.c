/* The bare listener: answers each MLLP frame with an ACK that has its control id. It stores
 * nothing; or, given a file, appends each frame to that and syncs it before the ACK.
 *
 * Prints its loopback port, and runs until it is killed. */
#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME_END "\x1C\r"
#define BARS_BEFORE_CONTROL_ID 9

static int store = -1;

static const char *after_bar(const char *from, const char *end)
{
    const char *bar = memchr(from, '|', (size_t)(end - from));
    if (!bar)
        errx(EXIT_FAILURE, "a frame has no control id");
    return bar + 1;
}

static void acknowledge(const char *frame, size_t length, struct evbuffer *output)
{
    static unsigned long count;
    const char *id = frame;
    for (int i = 0; i < BARS_BEFORE_CONTROL_ID; i++)
        id = after_bar(id, frame + length);
    evbuffer_add_printf(output,
                        "\vMSH|^~\\&|IIS|STATE|EHR|CLINIC|20270101120000||ACK^V04^ACK|%lu|P|2.5.1\r"
                        "MSA|AA|%.*s\r" FRAME_END,
                        ++count, (int)(after_bar(id, frame + length) - id - 1), id);
}

static void on_readable(struct bufferevent *sender, void *unused)
{
    (void)unused;
    struct evbuffer *input = bufferevent_get_input(sender);
    ssize_t end;
    while ((end = evbuffer_search(input, FRAME_END, strlen(FRAME_END), NULL).pos) >= 0) {
        ssize_t length = end + (ssize_t)strlen(FRAME_END);
        const char *frame = (const char *)evbuffer_pullup(input, length);
        if (store >= 0 && (write(store, frame, (size_t)length) != length || fsync(store) < 0))
            err(EXIT_FAILURE, "cannot store");
        acknowledge(frame, (size_t)length, bufferevent_get_output(sender));
        evbuffer_drain(input, (size_t)length);
    }
}

static void on_closed(struct bufferevent *sender, short what, void *unused)
{
    (void)what;
    (void)unused;
    bufferevent_free(sender);
}

static void on_accepted(struct evconnlistener *listener, int fd, struct sockaddr *address,
                        int length, void *unused)
{
    (void)address;
    (void)length;
    (void)unused;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct bufferevent *sender =
        bufferevent_socket_new(evconnlistener_get_base(listener), fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(sender, on_readable, NULL, on_closed, NULL);
    bufferevent_enable(sender, EV_READ);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        errx(EXIT_FAILURE, "usage: bare-listener [FILE]");
    if (argc == 2)
        store = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (argc == 2 && store < 0)
        err(EXIT_FAILURE, "%s", argv[1]);

    struct event_base *base = event_base_new();
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    struct evconnlistener *listener = evconnlistener_new_bind(
        base, on_accepted, NULL, 0, SOMAXCONN, (struct sockaddr *)&address, (int)length);
    if (!listener ||
        getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &length) < 0)
        err(EXIT_FAILURE, "cannot listen");
    printf("%d\n", ntohs(address.sin_port));
    (void)fflush(stdout);
    return event_base_dispatch(base);
}
