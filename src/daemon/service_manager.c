#include "daemon/service_manager.h"

#include "daemon/timer.h"
#include "util/fs.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PINGS_PER_TIMEOUT 4
#define RETELL_AFTER (100 * MILLISECOND)

struct ServiceManager {
    int socket; /* kept, so that running out of descriptors does not look like a hang */
    struct sockaddr_un address;
    socklen_t address_size;

    const char *state;
    struct event *state_timer;
    int64_t ping_interval;
    struct event *ping_timer;
};

static void open_socket(ServiceManager *manager, const char *name)
{
    size_t length = strlen(name);
    if ((name[0] != '/' && name[0] != '@') || length > sizeof manager->address.sun_path)
        return;
    manager->address.sun_family = AF_UNIX;
    memcpy(manager->address.sun_path, name, length);
    if (name[0] == '@') /* an abstract name */
        manager->address.sun_path[0] = '\0';
    manager->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    manager->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* False if systemd has no room for the news just now. */
static bool offer(const ServiceManager *manager, const char *news)
{
    return manager->socket < 0 ||
           sendto(manager->socket, news, strlen(news), 0,
                  (const struct sockaddr *)&manager->address, manager->address_size) >= 0 ||
           errno != EAGAIN;
}

static void tell_state(ServiceManager *manager, const char *state)
{
    manager->state = state;
    timer_set(manager->state_timer,
              offer(manager, state) ? NEVER : g_get_monotonic_time() + RETELL_AFTER);
}

static void on_retell(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    ServiceManager *manager = data;
    tell_state(manager, manager->state);
}

static void on_ping(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    const ServiceManager *manager = data;
    offer(manager, "WATCHDOG=1");
    timer_set(manager->ping_timer, g_get_monotonic_time() + manager->ping_interval);
}

static int64_t number_in_environment(const char *name, int64_t otherwise)
{
    const char *text = g_getenv(name);
    return text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

ServiceManager *service_manager_new(struct event_base *base)
{
    ServiceManager *manager = g_new0(ServiceManager, 1);
    manager->socket = -1;
    manager->state_timer = evtimer_new(base, on_retell, manager);
    manager->ping_timer = evtimer_new(base, on_ping, manager);
    manager->ping_interval = number_in_environment("WATCHDOG_USEC", 0) / PINGS_PER_TIMEOUT;

    const char *name = g_getenv("NOTIFY_SOCKET");
    if (name)
        open_socket(manager, name);
    if (manager->ping_interval > 0 && number_in_environment("WATCHDOG_PID", getpid()) == getpid())
        timer_set(manager->ping_timer, g_get_monotonic_time());
    return manager;
}

void service_manager_free(ServiceManager *manager)
{
    event_free(manager->state_timer);
    event_free(manager->ping_timer);
    fs_close(&manager->socket);
    g_free(manager);
}

void service_manager_tell_ready(ServiceManager *manager)
{
    tell_state(manager, "READY=1");
}

void service_manager_tell_stopping(ServiceManager *manager)
{
    tell_state(manager, "STOPPING=1");
}
