#include "queue/settings_watch.h"

#include "config.h"
#include "config/outline.h"
#include "transport/identity.h"
#include "util/clock.h"

#define SETTLE_TIME SECOND
#define SETTLE_TIME_AT_START (50 * MILLISECOND)

void settings_watch_clear(SettingsWatch *watch)
{
    g_clear_pointer(&watch->current, settings_free);
    g_clear_pointer(&watch->next, settings_free);
}

bool settings_watch_review(SettingsWatch *watch, const char *folder, bool at_start)
{
    int64_t now = g_get_monotonic_time();
    const Settings *latest = watch->next ? watch->next : watch->current;
    if (!latest || settings_outdated(latest)) {
        g_clear_pointer(&watch->next, settings_free);
        watch->next = settings_load(folder);
        watch->next_seen_at = now;
    }
    watch->due_at = 0;
    if (!watch->next)
        return false;

    /* A server's clock can make a new file look old, so a change must also be seen to rest. */
    int64_t age = settings_age(watch->next);
    int64_t wait = at_start && !watch->current ? SETTLE_TIME_AT_START - age
                                               : SETTLE_TIME - MIN(age, now - watch->next_seen_at);
    if (wait > 0)
        watch->due_at = now + (age == 0 ? SETTLE_TIME : wait);
    return wait <= 0;
}

void settings_watch_adopt(SettingsWatch *watch, Log *log)
{
    watch->reminded_at = g_get_monotonic_time();
    bool changed = watch->current != NULL;
    g_clear_pointer(&watch->current, settings_free);
    const Settings *settings = watch->current = g_steal_pointer(&watch->next);

    g_autofree char *way = outline_way(settings);
    g_autofree char *heading =
        g_strdup_printf("%s, smm " PACKAGE_VERSION "%s%s", settings->label, *way ? ", " : "", way);
    log_set_heading(log, heading);
    if (changed)
        log_line(log, "read " SETTINGS_NAME " again");
    for (unsigned i = 0; i < settings->warnings->len; i++)
        log_line(log, "warning: %s", (const char *)settings->warnings->pdata[i]);
    for (unsigned i = 0; i < settings->faults->len; i++)
        log_line(log, "set-up problem: %s", (const char *)settings->faults->pdata[i]);
}

void settings_watch_remind(SettingsWatch *watch, Log *log)
{
    if (!watch->current || g_get_monotonic_time() < watch->reminded_at + DAY)
        return;
    watch->reminded_at = g_get_monotonic_time();
    g_autofree char *of_server = outline_server_warning(watch->current);
    if (of_server)
        log_line(log, "warning: %s", of_server);
    const GPtrArray *destinations = watch->current->destinations;
    const Destination *first = destinations->len > 0 ? destinations->pdata[0] : NULL;
    for (unsigned i = 0; i < destinations->len; i++) {
        const Identity *identity = ((const Destination *)destinations->pdata[i])->identity;
        g_autofree char *warning =
            identity && (i == 0 || identity != first->identity) ? identity_warning(identity) : NULL;
        if (warning)
            log_line(log, "warning: %s", warning);
    }
}
