#include "queue/herald.h"

#include "config/outline.h"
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

/* The marker comes last, so that whoever sees it finds the reason. */
void herald_publish(Herald *herald, const Folder *folder, Log *log, const News *news)
{
    log_flush(log, folder->fd, folder->group);
    int64_t now = g_get_monotonic_time();
    bool in_passing = news->busy && !news->problem && herald->notice_digest != 0;
    if (!in_passing || now - herald->noticed_at >= NOTICE_INTERVAL) {
        g_auto(Notice) notice = {
            .problem = g_strdup(news->problem),
            .daemon = news->daemon,
            .next_retry_at = news->next_retry_at,
            .unclean_start_at = herald->unclean_start_at,
            .reply_times = news->reply_times,
        };
        if (news->settings)
            describe(&notice, news->settings);
        notice_write(folder, &notice, &herald->notice_digest);
        herald->noticed_at = now;
    }
    marker_show(&herald->marker, folder, news->status);
}
