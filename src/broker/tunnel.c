#include "broker/tunnel.h"

#include "transport/line_trouble.h"
#include "util/clock.h"
#include "util/take.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define TIME_FOR_LAST_WORDS (600 * MILLISECOND)

typedef struct {
    Span rest; /* that is still to be passed on */
    char room[64 * 1024];
} Load;

struct Tunnel {
    TunnelPlan plan;
    Destination settings;
    Line line;
    int inner;
    GThread *thread;
    atomic_bool resting;

    /* The thread's own. */
    Load outward;
    Load inward;
    int64_t sent_at;
    int64_t hang_up_at;
    bool has_moved;
    CURLcode code;
};

static bool carry_outward(Tunnel *tunnel, int64_t now)
{
    Load *load = &tunnel->outward;
    if (load->rest.length == 0) {
        /* In this order, finding nothing to read shows that no frame is half sent. */
        bool resting = tunnel->resting;
        ssize_t length = recv(tunnel->inner, load->room, sizeof load->room, 0);
        if (length > 0)
            load->rest = (Span){load->room, (size_t)length};
        else if (length == 0 || errno != EAGAIN)
            return false;
        else if (resting && now - tunnel->sent_at > SECOND)
            load->rest = tunnel->plan.keep_alive;
        else
            return true;
        tunnel->sent_at = now;
    }
    size_t sent = 0;
    tunnel->code = curl_easy_send(tunnel->line.curl, load->rest.data, load->rest.length, &sent);
    load->rest = span_from(load->rest, sent);
    if (sent > 0) {
        tunnel->sent_at = now;
        tunnel->has_moved = true;
    }
    return (tunnel->code == CURLE_OK || tunnel->code == CURLE_AGAIN) &&
           now - tunnel->sent_at < tunnel->plan.patience;
}

static bool carry_inward(Tunnel *tunnel)
{
    Load *load = &tunnel->inward;
    if (load->rest.length == 0) {
        size_t length = 0;
        tunnel->code = curl_easy_recv(tunnel->line.curl, load->room, sizeof load->room, &length);
        if (length == 0)
            return tunnel->code == CURLE_AGAIN;
        load->rest = (Span){load->room, length};
    }
    ssize_t sent = send(tunnel->inner, load->rest.data, load->rest.length, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    load->rest = span_from(load->rest, (size_t)sent);
    tunnel->has_moved = true;
    return true;
}

static bool wait_for_either(Tunnel *tunnel)
{
    bool sending = tunnel->outward.rest.length > 0;
    bool receiving = tunnel->inward.rest.length > 0;
    short outer = (short)((sending ? POLLOUT : 0) | (receiving ? 0 : POLLIN));
    struct pollfd ends[] = {
        {.fd = tunnel->inner,
         .events = (short)((sending ? 0 : POLLIN) | (receiving ? POLLOUT : 0))},
        {.fd = outer ? line_socket(&tunnel->line) : -1, .events = outer},
    };
    poll(ends, G_N_ELEMENTS(ends), LINE_CANCEL_CHECK_INTERVAL / MILLISECOND);
    return !(ends[0].revents & POLLHUP);
}

static bool is_wanted(Tunnel *tunnel, int64_t now)
{
    if (tunnel->resting || !line_is_cancelled(&tunnel->line))
        tunnel->hang_up_at = now + TIME_FOR_LAST_WORDS;
    return now < tunnel->hang_up_at;
}

static void *carry(void *data)
{
    Tunnel *tunnel = data;
    for (bool going = true; going;) {
        int64_t now = g_get_monotonic_time();
        tunnel->has_moved = false;
        going = is_wanted(tunnel, now) && carry_outward(tunnel, now) && carry_inward(tunnel) &&
                (tunnel->has_moved || wait_for_either(tunnel));
    }
    shutdown(tunnel->inner, SHUT_RDWR);
    return NULL;
}

static CURLcode start(Tunnel *tunnel, int *socket)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return CURLE_FAILED_INIT;
    tunnel->inner = ends[0];
    *socket = ends[1];
    tunnel->sent_at = g_get_monotonic_time();
    tunnel->hang_up_at = tunnel->sent_at + TIME_FOR_LAST_WORDS;
    tunnel->thread = g_thread_try_new("tunnel", carry, tunnel, NULL);
    if (tunnel->thread)
        return CURLE_OK;
    close(ends[0]);
    close(ends[1]);
    return CURLE_FAILED_INIT;
}

Tunnel *tunnel_open(const TunnelPlan *plan, int *socket, Outcome *failure, Step *step)
{
    Tunnel *tunnel = g_new0(Tunnel, 1);
    tunnel->plan = *plan;
    tunnel->settings = *plan->line;
    tunnel->settings.timeout = plan->connect_time;
    tunnel->line.options =
        (SessionOptions){.destination = &tunnel->settings, .cancelled = plan->cancelled};
    CURLcode code = line_connect(&tunnel->line, plan->address, true);
    if (code == CURLE_OK)
        code = start(tunnel, socket);
    if (code == CURLE_OK)
        return tunnel;
    LineFailure trouble = line_failure(&tunnel->line, code, false);
    *step = line_judge_failure(&trouble, failure);
    line_close(&tunnel->line);
    g_free(tunnel);
    return NULL;
}

void tunnel_rest(Tunnel *tunnel, bool resting)
{
    tunnel->resting = resting;
}

bool tunnel_close(Tunnel *tunnel, Outcome *refusal)
{
    g_thread_join(tunnel->thread);
    bool refused = refusal && tunnel->line.handshake.certificate_asked &&
                   (tunnel->code == CURLE_SEND_ERROR || tunnel->code == CURLE_RECV_ERROR);
    if (refused) {
        LineFailure trouble = line_failure(&tunnel->line, CURLE_SEND_ERROR, false);
        line_judge_failure(&trouble, refusal);
    }
    close(tunnel->inner);
    line_close(&tunnel->line);
    g_free(tunnel);
    return !refused;
}
