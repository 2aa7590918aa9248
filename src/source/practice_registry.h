/* A registry to try smm on: the CDC's service over HTTPS, on loopback, on a thread of its own. */
#pragma once

#include "util/error.h"

typedef struct PracticeRegistry PracticeRegistry;

/* What a sender needs to know. The port, the password and the certificate are new each time. */
typedef struct {
    const char *url;
    const char *user_id;
    const char *password;
    const char *certificate; /* in PEM */
} PracticeAccess;

/* SIGPIPE must be ignored. */
PracticeRegistry *practice_registry_start(GError **error);
void practice_registry_stop(PracticeRegistry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PracticeRegistry, practice_registry_stop)

/* Good until the registry is stopped. */
PracticeAccess practice_registry_access(const PracticeRegistry *registry);

/* After `messages` more, every request gets 503 until the outage is ended. */
void practice_registry_plan_outage(PracticeRegistry *registry, unsigned messages);
void practice_registry_end_outage(PracticeRegistry *registry);
