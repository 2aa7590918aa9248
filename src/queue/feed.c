#include "queue/feed.h"

#include <fcntl.h>

ReadOptions read_options_of(const Settings *settings)
{
    return (ReadOptions){.charset = settings->charset,
                         .max_message_size = settings->max_message_size,
                         .file_name = ""};
}

Feed feed_new(Spool *spool, const Settings *settings)
{
    return (Feed){.spool = spool, .settings = settings, .planner = planner_new(settings)};
}

static void close_job(Feed *feed)
{
    backup_reader_close(&feed->reader);
    g_clear_pointer(&feed->job, job_unref);
}

void feed_clear(Feed *feed)
{
    close_job(feed);
    g_clear_pointer(&feed->ahead, message_free);
    g_clear_pointer(&feed->planner, planner_free);
    g_clear_pointer(&feed->lost, job_unref);
    ledger_rewind(feed->spool->ledger, PASS_SEND);
}

static bool open_next_job(Feed *feed, GError **error)
{
    Ledger *ledger = feed->spool->ledger;
    if (!ledger_next(ledger, PASS_SEND_STARTED, &feed->job, error) ||
        (!feed->job && !ledger_next(ledger, PASS_SEND, &feed->job, error)))
        return false;
    if (!feed->job)
        return true;

    if (settings_make_an_inbox(feed->settings))
        feed->job->flags |= JOB_KEEPS_REQUEST;
    ReadOptions options = read_options_of(feed->settings);
    options.log = feed->spool->log;
    if (!backup_reader_open(&feed->reader, feed->spool, feed->job, options, error))
        return false;
    if (!feed->reader.reader) {
        feed->lost = g_steal_pointer(&feed->job);
        return true;
    }
    feed->ordinal = feed->job->progress.messages;
    return backup_reader_next(&feed->reader, &feed->ahead, error);
}

/* Leaves `extract` zeroed if no job is waiting. */
static bool read_extract(Feed *feed, Extract *extract, GError **error)
{
    if (!feed->job && !feed->lost && !open_next_job(feed, error))
        return false;
    if (!feed->job)
        return true;
    extract->job = job_ref(feed->job);
    extract->message = g_steal_pointer(&feed->ahead);
    extract->ordinal = feed->ordinal += extract->message != NULL;
    if (extract->message && !backup_reader_next(&feed->reader, &feed->ahead, error))
        return false;
    extract->ends_job = !feed->ahead;
    if (!extract->ends_job)
        return true;
    /* No request will be compared with it, and the next backup can use the same memory. */
    if (feed->job->flags & JOB_KEEPS_REQUEST)
        posix_fadvise(feed->reader.fd, 0, 0, POSIX_FADV_DONTNEED);
    close_job(feed);
    return true;
}

static bool keep_planner_busy(Feed *feed, GError **error)
{
    while (planner_has_room(feed->planner)) {
        Extract extract = {0};
        if (!read_extract(feed, &extract, error)) {
            extract_clear(&extract);
            return false;
        }
        if (!extract.job)
            break;
        planner_add(feed->planner, extract);
    }
    return true;
}

static bool add_deliveries(Feed *feed, const Extract *extract, GPtrArray *deliveries,
                           GError **error)
{
    GArray *copies = extract->copies;
    for (unsigned i = 0; copies && i < copies->len; i++) {
        Copy *copy = &g_array_index(copies, Copy, i);
        Delivery *delivery = delivery_new(extract->job, *copy, extract->ordinal);
        *copy = (Copy){0};
        g_ptr_array_add(deliveries, delivery);
        if (!ledger_recall(feed->spool->ledger, &delivery->note, error))
            return false;
        delivery->recalled = delivery_is_done(delivery);
        delivery->more_follow = i + 1 < copies->len;
    }
    if (extract->ends_job)
        g_ptr_array_add(deliveries, delivery_new(extract->job, (Copy){0}, extract->ordinal));
    return true;
}

bool feed_next(Feed *feed, GPtrArray *deliveries, GError **error)
{
    g_auto(Extract) extract = {0};
    if (feed->planner ? !keep_planner_busy(feed, error) : !read_extract(feed, &extract, error))
        return false;
    if (feed->planner)
        extract = planner_take(feed->planner);
    extract_plan(&extract, feed->settings);
    return add_deliveries(feed, &extract, deliveries, error);
}
