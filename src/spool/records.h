/* What the journal's records hold, and their encoding. doc/spool.md lists the fields. */
#pragma once

#include "spool/journal.h"
#include "transport/transport.h"

typedef enum {
    RECORD_JOB = 1,
    RECORD_START = 2,
    RECORD_DONE = 3,
    RECORD_NOTE = 4,
    RECORD_STATE = 5,
} RecordType;

typedef enum {
    OUTPUT_SENT,
    OUTPUT_RESPONSE,
    OUTPUT_UPDATE,
    OUTPUT_REJECTED,
    OUTPUT_REASONS, /* for a format without comments */
    OUTPUT_COUNT,
} OutputKind;

static inline bool file_id_equal(const FileId *a, const FileId *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool verdict_is_final(Verdict verdict)
{
    return verdict == VERDICT_ACCEPTED || verdict == VERDICT_REJECTED;
}

static inline bool verdict_is_failure(Verdict verdict)
{
    return verdict == VERDICT_TRY_LATER || verdict == VERDICT_SETUP_PROBLEM;
}

/* How far a job's outputs have got. */
typedef struct {
    Position next;
    uint64_t messages;
    uint64_t accepted;
    uint64_t rejected;
    uint64_t draft; /* the number of the open draft; earlier ones are sealed */
    uint64_t lengths[OUTPUT_COUNT];
} Progress;

/* These are stored. */
typedef enum {
    JOB_KEEPS_REQUEST = 1 << 0, /* it is for another program to take, or holds no message */
    JOB_IS_SCREENED = 1 << 1,   /* its source has applied Duplicate Window */
    JOB_IS_AWAITED = 1 << 2,    /* the tray wants its outcomes */
    JOB_IS_LENT = 1 << 3,       /* its source may take back what has not been sent */
    JOB_IS_RETRY = 1 << 4,      /* its source keeps trying it, so it needs no rejected file */
} JobFlag;

/* A request file that was taken in. Counted references; only the clerk changes a shared one. */
typedef struct {
    char *name;
    uint64_t generation;
    FileId id;
    char *output_name;
    uint64_t output_number; /* 2 for a(2).hl7 */
    const Format *format;
    uint64_t received; /* the number that its first message had in the tray; 0 if it was dropped */
    unsigned flags;
    int64_t taken_at;

    uint64_t size;
    uint64_t request_digest;
    int64_t request_born;

    bool filed;
    Position first; /* not 0 if an earlier job has what comes before */
    Progress progress;
} Job;

Job *job_new(void);
Job *job_ref(Job *job);
void job_unref(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_unref)

/* The latest that is known of one message at one destination. */
typedef struct {
    FileId file;
    uint64_t ordinal;
    const char *destination; /* interned */
    Outcome outcome;
    uint64_t tries;
    uint64_t strikes; /* suspect failures in a row */
    bool cornered;    /* shown to fail alone, but not rejected: too many before it did */
    int64_t time;
    GString *sent; /* for sent/, if that is not the original; else NULL */
} Note;

void note_clear(Note *note);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Note, note_clear)

typedef struct {
    char file[sizeof "2027-01-31.jsonl"]; /* empty before the first line */
    uint64_t length;
} HistoryMark;

typedef struct {
    uint64_t accepted;
    uint64_t rejected;
    int64_t last_accepted_at; /* or 0 */
} Totals;

void totals_add(Totals *totals, Totals more);

typedef struct {
    HistoryMark history;
    Totals totals;        /* of all that was ever filed */
    uint64_t unexplained; /* rejections in a row of messages that only ever failed */
    uint64_t handovers;
    uint64_t received; /* the last number that was taken from the tray */
} State;

/* Each replaces what is in `buffer`, and returns a record that points into it. */
Record job_encode(const Job *job, GString *buffer);
Record job_key_encode(RecordType type, const char *name, uint64_t generation, const FileId *id,
                      GString *buffer);
Record note_encode(const Note *note, GString *buffer);
Record state_encode(const State *state, GString *buffer);

/* For JOB, START and DONE records; the last two fill in only the job's key. NULL if malformed. */
Job *job_decode(Record record);
bool note_decode(Record record, Note *note) MUST_CHECK;
bool state_decode(Record record, State *state) MUST_CHECK;
