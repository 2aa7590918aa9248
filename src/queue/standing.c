#include "queue/standing.h"

#include "spool/reply_file.h"

#include <errno.h>

static const int64_t disk_retry_steps[] = {SECOND, 2 * SECOND, 4 * SECOND, 8 * SECOND};

void standing_suffer_disk_error(Connection *connection, const GError *error)
{
    Setback *disk = &connection->disk;
    if (g_strcmp0(disk->cause, error->message) != 0)
        log_line(connection->log, "problem: %s; sending pauses until that works again",
                 error->message);
    disk->needs_a_person = error->code == 0 || error->code == EACCES || error->code == EPERM;
    setback_suffer(disk, error->message, disk_retry_steps, G_N_ELEMENTS(disk_retry_steps), 0);
}

void standing_suffer_failure(Connection *connection, const Outcome *failure)
{
    const GArray *steps = connection->settings.current->retry_schedule;
    Setback *setback = &connection->destination;
    g_autofree char *cause = reply_file_take(folder_of(connection), failure->reason);
    int64_t wait = setback_suffer(setback, cause, &g_array_index(steps, int64_t, 0), steps->len,
                                  failure->retry_after);
    setback->needs_a_person = failure->verdict == VERDICT_SETUP_PROBLEM;
    g_autofree char *next =
        connection->mode != SERVE_FOR_EVER
            ? g_strdup("on the next run")
            : g_strconcat("at ", clock_text(g_get_real_time() + wait).text, NULL);
    log_line(connection->log, "%s: %s; next retry %s",
             setback->needs_a_person ? "set-up problem" : "problem", cause, next);
}

void standing_get_over(Connection *connection, Setback *setback, const char *news)
{
    if (setback->cause)
        log_line(connection->log, "%s", news);
    setback_clear(setback);
}

/* The one that a person should hear of first. */
static const Setback *worst_setback(const Connection *connection)
{
    const Setback *source = &connection->reception.setback;
    const Setback *destination = &connection->destination;
    if (connection->disk.cause)
        return &connection->disk;
    return source->cause && (!destination->cause || source->needs_a_person) ? source : destination;
}

/* Trouble with taking messages in, which matters outside the hours of sending too. */
static const char *intake_problem(const Connection *connection)
{
    const char *no_room = connection->queue.scanner.no_room;
    return no_room ? no_room : connection->reception.problem;
}

Standing standing_of(const Connection *connection, const char **problem)
{
    const Settings *settings = connection->settings.current;
    if (settings && settings->faults->len > 0 && !connection->disk.cause) {
        *problem = settings->faults->pdata[0];
        return STANDING_SETUP_PROBLEM;
    }
    const Setback *setback = worst_setback(connection);
    *problem = setback->cause;
    if (!setback->cause) {
        *problem = intake_problem(connection);
        *problem = *problem ? *problem : connection->vigil.complaint;
        if (*problem)
            return STANDING_TRY_LATER;
        return connection->duty.off && connection->state.has_backlog ? STANDING_OFF_DUTY
                                                                     : STANDING_WELL;
    }
    return setback->needs_a_person ? STANDING_SETUP_PROBLEM : STANDING_TRY_LATER;
}

Status standing_status(const Connection *connection)
{
    static const Status by_activity[] = {
        [ACTIVITY_NONE] = STATUS_WAITING,
        [ACTIVITY_LOOKING] = STATUS_LOOKING,
        [ACTIVITY_PREPARING] = STATUS_PREPARING,
        [ACTIVITY_SENDING] = STATUS_SENDING,
    };
    const char *problem;
    Standing standing = standing_of(connection, &problem);
    if (standing == STANDING_SETUP_PROBLEM)
        return STATUS_SETUP_PROBLEM;
    /* An outage does not matter outside the hours of sending, but a failing disk does. */
    if (connection->duty.off && !connection->disk.cause && !intake_problem(connection) &&
        !connection->reception.setback.cause)
        return STATUS_DISABLED;
    if (standing == STANDING_TRY_LATER)
        return STATUS_PROBLEM;
    return connection->settings.current ? by_activity[connection->state.activity] : STATUS_STARTING;
}

/* The disk's troubles name files, and a file may be named after a patient. */
static const char *public_problem(const Connection *connection)
{
    const char *problem;
    standing_of(connection, &problem);
    if (connection->disk.cause)
        return "the folder's files cannot be read or written; " LOG_NAME " says which and why";
    if (problem && problem == connection->queue.scanner.no_room)
        return "there is no room to back up a request; free some space on the disk";
    return problem;
}

void standing_publish(Connection *connection, Status status)
{
    const Setback *setback = worst_setback(connection);
    bool daemon = connection->mode == SERVE_FOR_EVER && status != STATUS_STOPPED;
    News news = {
        .status = status,
        .daemon = daemon,
        .busy = connection->state.busy,
        .settings = connection->settings.current,
        .next_retry_at = daemon && setback->retry_at ? setback->retry_date : 0,
        .reply_times = lanes_reply_times(connection->queue.lanes),
        .readings = connection->queue.readings,
    };
    news.problem = public_problem(connection);
    herald_publish(&connection->herald, folder_of(connection), connection->log, &news);
}
