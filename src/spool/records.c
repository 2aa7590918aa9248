#include "spool/records.h"

#include "util/fields.h"

#include <limits.h>

enum {
    NOTE_TRANSMITTED = 1,
    NOTE_CORNERED = 2,
};

Job *job_new(void)
{
    return g_atomic_rc_box_new0(Job);
}

Job *job_ref(Job *job)
{
    return g_atomic_rc_box_acquire(job);
}

static void job_clear(void *pointer)
{
    Job *job = pointer;
    g_free(job->name);
    g_free(job->output_name);
}

void job_unref(Job *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}

void note_clear(Note *note)
{
    outcome_clear(&note->outcome);
    g_clear_pointer(&note->sent, string_free);
}

void totals_add(Totals *totals, Totals more)
{
    totals->accepted += more.accepted;
    totals->rejected += more.rejected;
    totals->last_accepted_at = MAX(totals->last_accepted_at, more.last_accepted_at);
}

static void put_id(GString *out, const FileId *id)
{
    put_string(out, (Span){(const char *)id->bytes, sizeof id->bytes});
}

/* Staff can write to the journal, so a name in it must not lead out of its folder. */
static char *get_file_name(Fields *in)
{
    char *name = span_dup(get_string(in));
    in->is_faulty |= name[0] == '.' || strchr(name, '/') || strlen(name) > NAME_MAX;
    return name;
}

static FileId get_id(Fields *in)
{
    FileId id = {0};
    Span bytes = get_string(in);
    in->is_faulty |= bytes.length != sizeof id.bytes;
    if (!in->is_faulty)
        memcpy(id.bytes, bytes.data, sizeof id.bytes);
    return id;
}

static const Format *get_format(Fields *in)
{
    const Format *format = format_named(get_string(in));
    in->is_faulty |= !format;
    return format;
}

Record job_key_encode(RecordType type, const char *name, uint64_t generation, const FileId *id,
                      GString *buffer)
{
    g_string_truncate(buffer, 0);
    put_string(buffer, span_of(name));
    put_number(buffer, generation);
    if (type != RECORD_START)
        put_id(buffer, id);
    return (Record){type, span_of_string(buffer)};
}

Record job_encode(const Job *job, GString *buffer)
{
    job_key_encode(RECORD_JOB, job->name, job->generation, &job->id, buffer);
    put_string(buffer, span_of(job->output_name));
    put_number(buffer, job->output_number);
    put_string(buffer, span_of(job->format->name));
    put_number(buffer, job->received);
    put_number(buffer, job->flags);
    put_number(buffer, (uint64_t)job->taken_at);
    put_number(buffer, job->size);
    put_number(buffer, job->request_digest);
    put_number(buffer, (uint64_t)job->request_born);
    put_number(buffer, job->filed);
    put_number(buffer, job->first);
    put_number(buffer, job->progress.next);
    put_number(buffer, job->progress.messages);
    put_number(buffer, job->progress.accepted);
    put_number(buffer, job->progress.rejected);
    put_number(buffer, job->progress.draft);
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        put_number(buffer, job->progress.lengths[kind]);
    return (Record){RECORD_JOB, span_of_string(buffer)};
}

static void get_job_details(Fields *in, Job *job)
{
    job->output_name = get_file_name(in);
    job->output_number = get_number(in);
    job->format = get_format(in);
    job->received = get_number(in);
    job->flags = (unsigned)get_number(in);
    job->taken_at = (int64_t)get_number(in);
    job->size = get_number(in);
    job->request_digest = get_number(in);
    job->request_born = (int64_t)get_number(in);
    job->filed = get_number(in);
    job->first = get_number(in);
    job->progress.next = get_number(in);
    job->progress.messages = get_number(in);
    job->progress.accepted = get_number(in);
    job->progress.rejected = get_number(in);
    job->progress.draft = get_number(in);
    for (int kind = 0; kind < OUTPUT_COUNT; kind++)
        job->progress.lengths[kind] = get_number(in);
}

Job *job_decode(Record record)
{
    Fields in = {record.fields, false};
    g_autoptr(Job) job = job_new();
    job->name = get_file_name(&in);
    job->generation = get_number(&in);
    if (record.type != RECORD_START)
        job->id = get_id(&in);
    if (record.type == RECORD_JOB)
        get_job_details(&in, job);
    return in.is_faulty || job->generation > UINT32_MAX ? NULL : g_steal_pointer(&job);
}

Record note_encode(const Note *note, GString *buffer)
{
    g_string_truncate(buffer, 0);
    put_id(buffer, &note->file);
    put_number(buffer, note->ordinal);
    put_string(buffer, span_of(note->destination));
    put_number(buffer, note->outcome.verdict);
    put_number(buffer, (note->outcome.transmitted ? NOTE_TRANSMITTED : 0) |
                           (note->cornered ? NOTE_CORNERED : 0));
    put_number(buffer, note->tries);
    put_number(buffer, note->strikes);
    put_number(buffer, (uint64_t)note->time);
    put_string(buffer, span_of(note->outcome.reason));
    put_string(buffer, span_of_string(note->outcome.response));
    put_string(buffer, span_of_string(note->outcome.update));
    put_string(buffer, span_of_string(note->outcome.onward));
    put_string(buffer, span_of_string(note->sent));
    return (Record){RECORD_NOTE, span_of_string(buffer)};
}

bool note_decode(Record record, Note *note)
{
    Fields in = {record.fields, false};
    *note = (Note){.file = get_id(&in)};
    note->ordinal = get_number(&in);
    g_autofree char *destination = span_dup(get_string(&in));
    note->destination = g_intern_string(destination);
    uint64_t verdict = get_number(&in);
    note->outcome.verdict = (Verdict)MIN(verdict, VERDICT_PENDING);
    uint64_t flags = get_number(&in);
    note->outcome.transmitted = flags & NOTE_TRANSMITTED;
    note->cornered = flags & NOTE_CORNERED;
    note->tries = get_number(&in);
    note->strikes = get_number(&in);
    note->time = (int64_t)get_number(&in);
    Span reason = get_string(&in);
    note->outcome.reason = reason.length > 0 ? span_dup(reason) : NULL;
    note->outcome.response = get_optional_string(&in);
    note->outcome.update = get_optional_string(&in);
    note->outcome.onward = get_optional_string(&in);
    note->sent = get_optional_string(&in);
    return !in.is_faulty && verdict <= VERDICT_PENDING;
}

Record state_encode(const State *state, GString *buffer)
{
    g_string_truncate(buffer, 0);
    put_string(buffer, span_of(state->history.file));
    put_number(buffer, state->history.length);
    put_number(buffer, state->unexplained);
    put_number(buffer, state->handovers);
    put_number(buffer, state->received);
    put_number(buffer, state->totals.accepted);
    put_number(buffer, state->totals.rejected);
    put_number(buffer, (uint64_t)state->totals.last_accepted_at);
    return (Record){RECORD_STATE, span_of_string(buffer)};
}

bool state_decode(Record record, State *state)
{
    Fields in = {record.fields, false};
    g_autofree char *file = get_file_name(&in);
    g_strlcpy(state->history.file, file, sizeof state->history.file);
    state->history.length = get_number(&in);
    state->unexplained = get_number(&in);
    state->handovers = get_number(&in);
    state->received = get_number(&in);
    state->totals.accepted = get_number(&in);
    state->totals.rejected = get_number(&in);
    state->totals.last_accepted_at = (int64_t)get_number(&in);
    return !in.is_faulty;
}
