/* Tells systemd how the daemon is doing, by the protocol of sd_notify(3). Nothing here waits, and
 * without NOTIFY_SOCKET in the environment nothing is sent. For the loop's thread only. */
#pragma once

#include <event2/event.h>

typedef struct ServiceManager ServiceManager;

/* If systemd keeps a watchdog, it is fed for as long as the loop turns. */
ServiceManager *service_manager_new(struct event_base *base);
void service_manager_free(ServiceManager *manager);

void service_manager_tell_ready(ServiceManager *manager);
void service_manager_tell_stopping(ServiceManager *manager);
