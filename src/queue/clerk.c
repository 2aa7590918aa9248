#include "queue/clerk.h"

#include "queue/feedback.h"
#include "spool/retire.h"
#include "util/fs.h"

#include <errno.h>
#include <inttypes.h>

/* The longer it is, the more a restart must file again. */
#define CHECKPOINT_INTERVAL SECOND

enum {
    REJECTIONS_LOGGED = 10, /* for each file; the history has them all */
};

struct Clerk {
    Desk desk;
    History history;
    Feedback feedback;

    /* The job being filed. Its own `progress` is that of the last checkpoint. */
    Job *job;
    Progress progress;
    Output outputs[OUTPUT_COUNT];

    /* Since the last checkpoint. */
    GPtrArray *finished;
    Totals totals;
    bool has_filed;
    int64_t checkpoint_at;
};

static const Place places[OUTPUT_COUNT] = {
    [OUTPUT_SENT] = PLACE_SENT,
    [OUTPUT_RESPONSE] = PLACE_RESPONSE,
    [OUTPUT_UPDATE] = PLACE_UPDATE,
    [OUTPUT_REJECTED] = PLACE_REQUEST_STAGE,
    [OUTPUT_REASONS] = PLACE_REQUEST_STAGE,
};

Clerk *clerk_new(const Desk *desk)
{
    Clerk *clerk = g_new0(Clerk, 1);
    clerk->desk = *desk;
    clerk->finished = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    clerk->checkpoint_at = g_get_monotonic_time();
    return clerk;
}

void clerk_free(Clerk *clerk)
{
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        output_clear(&clerk->outputs[kind]);
    history_clear(&clerk->history);
    feedback_clear(&clerk->feedback);
    g_clear_pointer(&clerk->job, job_unref);
    g_ptr_array_unref(clerk->finished);
    g_free(clerk);
}

static void take_up(Clerk *clerk, Job *job)
{
    if (clerk->job)
        return;
    clerk->job = job_ref(job);
    clerk->progress = job->progress;
}

/* Nothing else says which of the filed messages were rejected, so they must be asked about again.
 */
static bool lose_draft(Clerk *clerk, GError **error)
{
    Job *job = clerk->job;
    Progress again = {.draft = job->progress.draft + 1};
    memcpy(again.lengths, job->progress.lengths, sizeof again.lengths);
    again.lengths[OUTPUT_REJECTED] = again.lengths[OUTPUT_REASONS] = 0;
    job->progress = again;
    fs_remove(spool_place(clerk->desk.spool, PLACE_REQUEST_STAGE),
              staged_draft_name(job, again.draft - 1).text);
    ledger_save(clerk->desk.spool->ledger, &job, 1, NULL);
    errno = ENOENT;
    return fail_errno(
        error, "%s is sent again from its start, as its rejections are gone from .smm/", job->name);
}

static bool check_draft(Clerk *clerk, uint64_t length, GError **error)
{
    if (length == 0)
        return true;
    Name draft = staged_draft_name(clerk->job, clerk->progress.draft);
    Stamp stamp;
    if (!stamp_at(spool_place(clerk->desk.spool, PLACE_REQUEST_STAGE), draft.text, &stamp) &&
        errno != ENOENT)
        return fail_errno(error, "cannot read .smm/%s", draft.text);
    return stamp.size >= length || lose_draft(clerk, error);
}

static bool open_output(Clerk *clerk, OutputKind kind, bool recalled, GError **error)
{
    Output *output = &clerk->outputs[kind];
    if (output->is_open)
        return true;
    Spool *spool = clerk->desk.spool;
    Job *job = clerk->job;
    Name draft = kind == OUTPUT_REJECTED  ? staged_draft_name(job, job->progress.draft)
                 : kind == OUTPUT_REASONS ? staged_reasons_name(job, job->progress.draft)
                                          : (Name){""};
    uint64_t *recorded = &job->progress.lengths[kind];
    if (kind == OUTPUT_REJECTED && !check_draft(clerk, *recorded, error))
        return false;
    if (!output_open(output, spool, places[kind], *draft.text ? draft.text : job->output_name,
                     *recorded, recalled, error))
        return false;
    if (output_length(output) == *recorded)
        return true;

    log_line(spool->log, "%s/%s is not as smm left it; the rest is added to what is there",
             spool->folder.names[places[kind]], output->name.text);
    if (!output_sync_as_found(output, spool, error))
        return false;
    *recorded = output_length(output);
    ledger_save(spool->ledger, &job, 1, NULL);
    return ledger_sync(spool->ledger, error);
}

static bool write_output(Clerk *clerk, OutputKind kind, const Delivery *delivery,
                         const GString *text, GError **error)
{
    if (!text || text->len == 0)
        return true;
    if (!open_output(clerk, kind, delivery->recalled, error))
        return false;
    sink_write(output_sink(&clerk->outputs[kind]), span_of_string(text));
    return true;
}

/* Only the beginning of an oversize message is in memory. */
static bool open_source(Clerk *clerk, const Message *message, int *source, GError **error)
{
    if (!message->oversize)
        return true;
    return backup_open(clerk->desk.spool, clerk->job, source, error) &&
           (*source >= 0 || fail(error, "backup/%s was removed", clerk->job->output_name));
}

static bool write_sent(Clerk *clerk, const Delivery *delivery, GError **error)
{
    const Message *message = delivery->copy.part;
    const GString *sent = delivery->note.sent;
    if (sent || !message->oversize)
        return write_output(clerk, OUTPUT_SENT, delivery, sent ? sent : message->text, error);

    /* It was sent before a restart that lowered Max Message Size. */
    AUTO_CLOSE int source = -1;
    return open_source(clerk, message, &source, error) &&
           open_output(clerk, OUTPUT_SENT, delivery->recalled, error) &&
           message->format->copy(source, message->start, output_sink(&clerk->outputs[OUTPUT_SENT]),
                                 error);
}

static bool write_reason(Clerk *clerk, const Delivery *delivery, GError **error)
{
    const Message *message = delivery->copy.part;
    const Outcome *outcome = &delivery->note.outcome;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Message %" PRIu64 " of ", delivery->note.ordinal);
    text_append_printable(text, span_of(clerk->job->name));
    if (*message->control_id)
        g_string_append_printf(text, " (%s)", message->control_id);
    text_append_printable(g_string_append(text, " was rejected: "), span_of(outcome->reason));
    g_string_append(text, "\r\n");
    if (outcome->response)
        string_append_span(g_string_append(text, "Reply:\r\n"), span_of_string(outcome->response));
    return write_output(clerk, OUTPUT_REASONS, delivery, g_string_append(text, "\r\n"), error);
}

static bool write_rejected(Clerk *clerk, const Delivery *delivery, GError **error)
{
    const Message *message = delivery->copy.part;
    const Outcome *outcome = &delivery->note.outcome;
    AUTO_CLOSE int source = -1;
    if (!open_source(clerk, message, &source, error) ||
        !open_output(clerk, OUTPUT_REJECTED, delivery->recalled, error))
        return false;

    /* The registry's words may hold patient data; smm's own do only in their detail. */
    g_autofree char *logged = reason_without_detail(outcome->transmitted ? "" : outcome->reason);
    if (clerk->progress.rejected < REJECTIONS_LOGGED)
        log_line(clerk->desk.spool->log, "message %" PRIu64 " of %s (control id %s) %s%s",
                 delivery->note.ordinal, clerk->job->name, message->control_id,
                 outcome->transmitted ? "was rejected" : "cannot be sent: ", logged);
    Rejection rejection = {message, source, outcome->reason ? outcome->reason : "",
                           span_of_string(outcome->response)};
    return message->format->write_rejected(&rejection,
                                           output_sink(&clerk->outputs[OUTPUT_REJECTED]), error) &&
           (message->format->has_comments || write_reason(clerk, delivery, error));
}

static void write_history(Clerk *clerk, const Delivery *delivery)
{
    const Note *note = &delivery->note;
    const Message *message = delivery->copy.part;
    HistoryEntry entry = {.job = clerk->job, .copy = &delivery->copy, .note = note};
    if (note->outcome.transmitted && (note->sent || !message->oversize))
        entry.sent = extent_just_written(&clerk->outputs[OUTPUT_SENT],
                                         note->sent ? note->sent : message->text);
    entry.reply = extent_just_written(&clerk->outputs[OUTPUT_RESPONSE], note->outcome.response);
    history_add(&clerk->history, &entry);
}

static bool write_outcome(Clerk *clerk, const Delivery *delivery, GError **error)
{
    const Outcome *outcome = &delivery->note.outcome;
    bool rejected = outcome->verdict == VERDICT_REJECTED;
    if ((outcome->transmitted && !write_sent(clerk, delivery, error)) ||
        !write_output(clerk, OUTPUT_RESPONSE, delivery, outcome->response, error) ||
        !write_output(clerk, OUTPUT_UPDATE, delivery, outcome->update, error) ||
        (rejected && !(clerk->job->flags & JOB_IS_RETRY) &&
         !write_rejected(clerk, delivery, error)))
        return false;

    write_history(clerk, delivery);

    ++*(rejected ? &clerk->progress.rejected : &clerk->progress.accepted);
    totals_add(&clerk->totals, (Totals){!rejected, rejected, rejected ? 0 : delivery->note.time});
    return true;
}

static bool file_delivery(Clerk *clerk, const Delivery *delivery, GError **error)
{
    if (!delivery->withdrawn && !write_outcome(clerk, delivery, error))
        return false;
    feedback_add(&clerk->feedback, delivery);
    if (!delivery->more_follow) {
        clerk->progress.messages = delivery->note.ordinal;
        clerk->progress.next = delivery->copy.part->end;
        view_pass(clerk->desk.view, clerk->desk.spool, clerk->job, delivery->note.ordinal);
    }
    return true;
}

static bool flush_outputs(Clerk *clerk, GError **error)
{
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        if (!output_flush(&clerk->outputs[kind], clerk->desk.spool, error))
            return false;
    return true;
}

/* A rejected message can be empty. */
static bool has_draft(const Progress *progress)
{
    return progress->lengths[OUTPUT_REJECTED] + progress->lengths[OUTPUT_REASONS] > 0;
}

/* Brings the job's own progress up to date, which a checkpoint must follow. */
static bool flush_job(Clerk *clerk, bool seal, GError **error)
{
    if (!flush_outputs(clerk, error))
        return false;
    Progress *progress = &clerk->progress;
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        if (clerk->outputs[kind].is_open)
            progress->lengths[kind] = output_length(&clerk->outputs[kind]);
    if (!check_draft(clerk, progress->lengths[OUTPUT_REJECTED], error))
        return false;
    if (seal && has_draft(progress)) {
        output_close(&clerk->outputs[OUTPUT_REJECTED]);
        output_close(&clerk->outputs[OUTPUT_REASONS]);
        progress->lengths[OUTPUT_REJECTED] = progress->lengths[OUTPUT_REASONS] = 0;
        progress->draft++;
    }
    clerk->job->progress = *progress;
    return true;
}

static void close_outputs(Clerk *clerk)
{
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        output_close(&clerk->outputs[kind]);
}

static bool end_job(Clerk *clerk, GError **error)
{
    if (!flush_job(clerk, true, error))
        return false;
    close_outputs(clerk);
    clerk->job->filed = true;
    g_ptr_array_add(clerk->finished, g_steal_pointer(&clerk->job));
    return true;
}

static bool commit(Clerk *clerk, GPtrArray *jobs, GError **error)
{
    Spool *spool = clerk->desk.spool;
    if (!spool_sync(spool, error))
        return false;
    bool has_history = clerk->history.output.is_open;
    HistoryMark history = has_history ? history_mark(&clerk->history) : (HistoryMark){0};
    ledger_checkpoint(spool->ledger, (Job *const *)jobs->pdata, jobs->len,
                      has_history ? &history : NULL, clerk->totals);
    totals_add(clerk->desk.totals, clerk->totals);
    clerk->totals = (Totals){0};
    clerk->has_filed = false;
    clerk->checkpoint_at = g_get_monotonic_time();
    return ledger_sync(spool->ledger, error);
}

static bool announce(Spool *spool, const Job *job, GError **error)
{
    const Progress *progress = &job->progress;
    if (job->filed)
        log_line(spool->log, "finished %s: %" PRIu64 " accepted, %" PRIu64 " rejected", job->name,
                 progress->accepted, progress->rejected);
    return progress->draft == 0 || retire_show_draft(spool, job, progress->draft - 1, error);
}

bool clerk_checkpoint(Clerk *clerk, Job *waiting, GError **error)
{
    if (waiting)
        take_up(clerk, waiting);
    if (!clerk->has_filed && !(waiting && has_draft(&clerk->progress)))
        return true;

    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    g_ptr_array_extend(jobs, clerk->finished, NULL, NULL);
    if (clerk->job)
        g_ptr_array_add(jobs, clerk->job);
    if ((clerk->job && !flush_job(clerk, waiting != NULL, error)) || !commit(clerk, jobs, error))
        return false;

    Spool *spool = clerk->desk.spool;
    for (unsigned i = 0; i < jobs->len; i++)
        if (!announce(spool, jobs->pdata[i], error))
            return false;
    /* Whoever sees the request gone may look at once for all the rest. */
    if (clerk->finished->len > 0) {
        view_tidy(clerk->desk.view, spool);
        log_flush(spool->log, spool->folder.fd, spool->folder.group);
    }
    bool retired = retire_jobs(spool, clerk->desk.held, clerk->finished, error);
    g_ptr_array_set_size(clerk->finished, 0);
    return retired;
}

/* Scripts collect outputs while they grow, and the day changes. */
static bool renew_files(Clerk *clerk, GError **error)
{
    Spool *spool = clerk->desk.spool;
    bool disturbed = false;
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        disturbed |= output_was_disturbed(&clerk->outputs[kind], spool);
    if (!disturbed && history_is_current(&clerk->history) &&
        !output_was_disturbed(&clerk->history.output, spool))
        return true;
    if (!clerk_checkpoint(clerk, NULL, error))
        return false;
    close_outputs(clerk);
    return history_open(&clerk->history, spool, error);
}

bool clerk_file(Clerk *clerk, GQueue *done, GError **error)
{
    if (g_queue_is_empty(done))
        return true;
    if (!renew_files(clerk, error))
        return false;
    clerk->has_filed = true;
    for (const GList *place = done->head; place; place = place->next) {
        const Delivery *delivery = place->data;
        take_up(clerk, delivery->job);
        if (!(delivery->copy.part ? file_delivery(clerk, delivery, error) : end_job(clerk, error)))
            return false;
    }
    return flush_outputs(clerk, error) &&
           output_flush(&clerk->history.output, clerk->desk.spool, error) &&
           feedback_flush(&clerk->feedback, clerk->desk.spool, clerk->desk.tray, error);
}

int64_t clerk_checkpoint_due_at(const Clerk *clerk)
{
    if (clerk->finished->len > 0)
        return 0;
    return clerk->has_filed ? clerk->checkpoint_at + CHECKPOINT_INTERVAL : NEVER;
}
