#include "queue/feed.h"

#include <fcntl.h>

ReadOptions read_options_of(const Settings *settings)
{
    return (ReadOptions){.charset = settings->charset,
                         .max_message_size = settings->max_message_size,
                         .file_name = ""};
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
    g_clear_pointer(&feed->copies, g_array_unref);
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

static bool add_message(Feed *feed, Message *message, GPtrArray *deliveries, GError **error)
{
    if (!feed->copies)
        feed->copies = g_array_new(false, false, sizeof(Copy));
    GArray *copies = g_array_set_size(feed->copies, 0);
    plan_copies(&feed->settings->treatment, feed->settings->destinations, message, feed->job->name,
                copies);
    feed->ordinal++;

    bool recalled = true;
    for (unsigned i = 0; i < copies->len; i++) {
        Delivery *delivery = delivery_new(feed->job, g_array_index(copies, Copy, i), feed->ordinal);
        g_ptr_array_add(deliveries, delivery);
        recalled = recalled && ledger_recall(feed->spool->ledger, &delivery->note, error);
        delivery->recalled = delivery_is_done(delivery);
        delivery->more_follow = i + 1 < copies->len;
    }
    return recalled;
}

bool feed_next(Feed *feed, GPtrArray *deliveries, GError **error)
{
    if (!feed->job && !feed->lost && !open_next_job(feed, error))
        return false;
    if (!feed->job)
        return true;
    if (feed->ahead && (!add_message(feed, g_steal_pointer(&feed->ahead), deliveries, error) ||
                        !backup_reader_next(&feed->reader, &feed->ahead, error)))
        return false;
    if (!feed->ahead) {
        g_ptr_array_add(deliveries, delivery_new(feed->job, (Copy){0}, feed->ordinal));
        /* No request will be compared with it, and the next backup can use the same memory. */
        if (feed->job->flags & JOB_KEEPS_REQUEST)
            posix_fadvise(feed->reader.fd, 0, 0, POSIX_FADV_DONTNEED);
        close_job(feed);
    }
    return true;
}
