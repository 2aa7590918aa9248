#include "queue/trace.h"

#include "config/values.h"
#include "transport/censor.h"
#include "util/clock.h"
#include "util/locked.h"

#include <errno.h>
#include <inttypes.h>

enum {
    FILE_LIMIT = 16 * 1024 * 1024,
    TEXT_LIMIT = 64 * 1024, /* of each message and reply */
};

static const LogFile trace_file = {TRACE_NAME, "smm.trace.old.txt", FILE_LIMIT, FILE_LIMIT};

struct Trace {
    TraceLevel level;
    Censor *censor;
    const Folder *folder;
    Log *log;

    GMutex lock; /* keeps the lines of one exchange together */
    Log *lines;

    GMutex flushing;
    bool failing;
};

Trace *trace_new(const Settings *settings, const Folder *folder, Log *log)
{
    if (settings->trace == TRACE_OFF)
        return NULL;
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){.level = settings->trace,
                     .censor = censor_new((const Destination *const *)settings->destinations->pdata,
                                          settings->destinations->len),
                     .folder = folder,
                     .log = log,
                     .lines = log_new_for(&trace_file)};
    g_mutex_init(&trace->lock);
    g_mutex_init(&trace->flushing);
    return trace;
}

void trace_free(Trace *trace)
{
    censor_free(trace->censor);
    log_free(trace->lines);
    g_mutex_clear(&trace->lock);
    g_mutex_clear(&trace->flushing);
    g_free(trace);
}

static void add_summary(Trace *trace, const Delivery *delivery, int64_t duration)
{
    static const char *const verdicts[] = {
        [VERDICT_ACCEPTED] = "accepted",   [VERDICT_REJECTED] = "rejected",
        [VERDICT_TRY_LATER] = "try later", [VERDICT_SETUP_PROBLEM] = "set-up problem",
        [VERDICT_PENDING] = "pending",
    };
    const Parcel *parcel = &delivery->parcel;
    g_autoptr(GString) id = censor_apply(trace->censor, span_of(parcel->message->control_id));
    log_line(trace->lines, "%s to %s in %.1f ms: %s", id->len ? id->str : "(no control id)",
             delivery->copy.destination->label, (double)duration / (double)MILLISECOND,
             verdicts[parcel->outcome.verdict]);
}

static void add_facts(Trace *trace, const Delivery *delivery)
{
    const Destination *destination = delivery->copy.destination;
    const Parcel *parcel = &delivery->parcel;
    g_autofree char *url = value_shown_url(destination->url);
    g_autofree char *proxy = value_shown_url(destination->proxy);
    log_line(trace->lines,
             "  message %" PRIu64 " of %s, try %" PRIu64 "; %s %s%s%s; %zu bytes, %s; "
             "%zu bytes of reply",
             parcel->ordinal, delivery->job->name, delivery->note.tries + 1,
             destination->transport->name, url, *proxy ? " through " : "", proxy,
             parcel->message->text->len,
             parcel->outcome.transmitted ? "transmitted" : "not transmitted",
             span_of_string(parcel->outcome.response).length +
                 span_of_string(parcel->outcome.update).length);
}

/* The registry's words may name any patient. They are a reason's detail, or all of an answer's. */
static void add_reason(Trace *trace, const Outcome *outcome)
{
    bool is_answer = outcome->transmitted && !verdict_is_failure(outcome->verdict);
    if (!outcome->reason || (is_answer && trace->level < TRACE_HIGH))
        return;
    g_autofree char *own = reason_without_detail(outcome->reason);
    g_autoptr(GString) reason =
        censor_apply(trace->censor, span_of(trace->level < TRACE_HIGH ? own : outcome->reason));
    log_line(trace->lines, "  reason: %s", reason->str);
}

/* A line for each segment, and several for a long one. */
static void add_text(Trace *trace, char direction, const GString *text)
{
    enum {
        LONGEST_PIECE = LOG_LINE_LIMIT / 2
    };
    g_autoptr(GString) shown = censor_apply(trace->censor, span_of_string(text));
    size_t length = MIN(shown->len, TEXT_LIMIT);
    for (size_t at = 0; at < length;) {
        size_t piece = 0;
        while (piece < MIN(length - at, LONGEST_PIECE) && !strchr("\r\n", shown->str[at + piece]))
            piece++;
        if (piece > 0)
            log_line(trace->lines, "  %c %.*s", direction, (int)piece, shown->str + at);
        at += MAX(piece, 1);
    }
    if (shown->len > length)
        log_line(trace->lines, "  %c (and %zu more bytes)", direction, shown->len - length);
}

void trace_add(Trace *trace, const Delivery *delivery, int64_t duration)
{
    const Parcel *parcel = &delivery->parcel;
    if (parcel->outcome.verdict == VERDICT_NONE)
        return;
    LOCKED(trace);
    add_summary(trace, delivery, duration);
    if (trace->level < TRACE_MEDIUM)
        return;
    add_facts(trace, delivery);
    add_reason(trace, &parcel->outcome);
    if (trace->level < TRACE_HIGH)
        return;
    add_text(trace, '>', delivery->copy.shown ? delivery->copy.shown : parcel->message->text);
    add_text(trace, '<', parcel->outcome.response);
    add_text(trace, '<', parcel->outcome.update);
}

void trace_flush(Trace *trace)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->flushing);
    bool written = log_flush(trace->lines, trace->folder->fd, trace->folder->group);
    if (!written && !trace->failing)
        log_line(trace->log, "warning: cannot write " TRACE_NAME ", so it may lack lines: %s",
                 g_strerror(errno));
    trace->failing = !written;
}
