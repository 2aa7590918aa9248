#include "queue/herald.h"

#include "config/outline.h"
#include "spool/readings_file.h"
#include "transport/identity.h"
#include "util/clock.h"

#define NOTICE_INTERVAL SECOND

void herald_begin(Herald *herald, const Folder *folder, Log *log)
{
    *herald = (Herald){0};
    g_auto(Notice) last = {0};
    if (notice_read(folder, &last) && last.daemon) {
        herald->unclean_start_at = g_get_real_time();
        log_line(log, "the daemon that served this folder did not stop cleanly");
    }
    herald->readings_origin = last.readings_origin;
}

static char *certificate_warning(const Settings *settings)
{
    char *warning = outline_server_warning(settings);
    for (unsigned i = 0; !warning && i < settings->destinations->len; i++) {
        const Destination *destination = settings->destinations->pdata[i];
        warning = destination->identity ? identity_warning(destination->identity) : NULL;
    }
    return warning;
}

static void describe(Notice *notice, const Settings *settings)
{
    notice->label = g_strdup(settings->label);
    notice->url = g_strdup(settings->shown_url);
    notice->source = outline_source(settings);
    notice->format = settings->format ? g_strdup(settings->format->name) : NULL;
    notice->inbox = settings_make_an_inbox(settings);
    notice->certificate_warning = certificate_warning(settings);
}

static unsigned origin_of(const Settings *settings)
{
    g_autofree char *source = outline_source(settings);
    g_autofree char *ends = g_strconcat(source ? source : "", "\n", settings->shown_url, NULL);
    unsigned digest = g_str_hash(ends);
    return MAX(digest, 1);
}

/* A run that has measured nothing leaves the last readings, unless they are about other ends. */
static void publish_readings(Herald *herald, const Folder *folder, Log *log, const News *news)
{
    g_autoptr(GArray) list = readings_list(news->readings);
    const Settings *settings = news->settings;
    if (!settings || settings->faults->len > 0)
        return;
    if (list->len > 0) {
        unsigned left_out = readings_file_write(folder, list, &herald->readings_digest);
        if (left_out > 0 && !herald->readings_overflow)
            log_line(log, "status has no room for the last %u figures; use several connections",
                     left_out);
        herald->readings_overflow = left_out > 0;
        herald->readings_origin = origin_of(settings);
    } else if (herald->readings_origin && herald->readings_origin != origin_of(settings)) {
        readings_file_remove(folder);
        herald->readings_origin = herald->readings_digest = 0;
    }
}

int64_t herald_due_at(const Herald *herald, Readings *readings)
{
    return readings_are_new(readings) ? MAX(herald->readings_due_at, 1) : 0;
}

/* The marker comes last, so that whoever sees it finds the reason. */
void herald_publish(Herald *herald, const Folder *folder, Log *log, const News *news)
{
    int64_t now = g_get_monotonic_time();
    unsigned origin = herald->readings_origin;
    bool are_new = readings_are_new(news->readings);
    bool may_wait = news->busy || (news->daemon && are_new);
    if (!may_wait || now >= herald->readings_due_at) {
        publish_readings(herald, folder, log, news);
        herald->readings_due_at = now + NOTICE_INTERVAL;
    }
    /* Until the config is read, the log has no heading. */
    if (news->status != STATUS_STARTING)
        log_flush(log, folder->fd, folder->group);
    bool in_passing = news->busy && !news->problem && herald->notice_digest != 0 &&
                      origin == herald->readings_origin;
    if (!in_passing || now - herald->noticed_at >= NOTICE_INTERVAL) {
        g_auto(Notice) notice = {
            .problem = g_strdup(news->problem),
            .daemon = news->daemon,
            .next_retry_at = news->next_retry_at,
            .unclean_start_at = herald->unclean_start_at,
            .reply_times = news->reply_times,
            .readings_origin = herald->readings_origin,
        };
        if (news->settings)
            describe(&notice, news->settings);
        notice_write(folder, &notice, &herald->notice_digest);
        herald->noticed_at = now;
    }
    marker_show(&herald->marker, folder, news->status);
}
