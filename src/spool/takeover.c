/* Works out which messages of a request the Java sent. In doubt, none. */
#include "spool/takeover.h"

#include "spool/takeover_java.h"
#include "spool/takeover_work.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

typedef struct {
    Spool *spool;
    Job *job;
    const Work *work;
    int copy;
    const GPtrArray *facilities;
    ReadOptions options;
    Comparison backup;
    uint64_t prepared; /* how many of the request's messages the Java can have had */
    const char *doubt; /* why the evidence is not believed, or NULL */
} Inquiry;

/* Hands out a file's messages, each with the work files that the Java made of it. */
typedef struct {
    int fd;
    Reader *reader;
    Message *message;      /* NULL at the end */
    GPtrArray *recipients; /* the facility of each work file, numbered from `number` */
    uint64_t number;
    bool buried; /* the Java took it for a part of the message before, so it has no number */
} Walk;

static Walk walk_start(const Inquiry *inquiry, int fd)
{
    return (Walk){.fd = fd,
                  .reader = inquiry->job->format->open(fd, 0, &inquiry->options),
                  .recipients = g_ptr_array_new(),
                  .number = 1};
}

static void walk_clear(Walk *walk)
{
    g_clear_pointer(&walk->message, message_free);
    g_ptr_array_unref(walk->recipients);
    reader_close(walk->reader);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static bool walk_on(Walk *walk, const Inquiry *inquiry, GError **error)
{
    walk->number += walk->recipients->len;
    g_ptr_array_set_size(walk->recipients, 0);
    g_clear_pointer(&walk->message, message_free);
    if (!walk->reader->format->next(walk->reader, &walk->message, error))
        return false;
    walk->buried = walk->message && !java_saw_start(walk->fd, walk->message);
    if (walk->message && !walk->buried)
        java_list_recipients(walk->message, inquiry->facilities, walk->recipients);
    return true;
}

static Name spell(uint64_t number)
{
    Name name;
    g_snprintf(name.text, sizeof name.text, "%05" PRIu64, number);
    return name;
}

/* The Java goes by the names' text, so 100000 comes before 10001. */
static bool was_sent(const Work *work, uint64_t number)
{
    return work->numbers->len == 0 || strcmp(spell(number).text, work->numbers->pdata[0]) < 0;
}

/* The work files must be the very ones that this request and config give, with no gap. */
static bool check_work(Inquiry *inquiry, GError **error)
{
    const Work *work = inquiry->work;
    g_autoptr(GString) facility = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(Walk) walk = walk_start(inquiry, inquiry->copy);
    if (!work_read(work, 0, facility, text, error))
        return false;
    unsigned found = 0;
    bool fits = true;
    do {
        if (!walk_on(&walk, inquiry, error))
            return false;
        for (unsigned i = 0; i < walk.recipients->len && found < work->numbers->len; i++) {
            if (was_sent(work, walk.number + i))
                continue;
            Name name = spell(walk.number + i);
            fits &= fs_exists(work->folder, name.text);
            if (g_str_equal(name.text, work->numbers->pdata[0]))
                fits &= g_str_equal(facility->str, walk.recipients->pdata[i]);
            found++;
        }
    } while (walk.message && found < work->numbers->len);
    if (!fits || found < work->numbers->len)
        inquiry->doubt = "its work files do not fit the request and the config";
    return true;
}

typedef struct {
    uint64_t messages;
    uint64_t buried;
    uint64_t gone; /* the work files that were made of them and are no longer there */
} Census;

static bool count(const Inquiry *inquiry, int fd, Census *census, GError **error)
{
    g_auto(Walk) walk = walk_start(inquiry, fd);
    for (*census = (Census){0}; walk_on(&walk, inquiry, error); census->messages++) {
        if (!walk.message)
            return true;
        census->buried += walk.buried;
        for (unsigned i = 0; i < walk.recipients->len; i++)
            census->gone += was_sent(inquiry->work, walk.number + i);
    }
    return false;
}

/* Copying a folder, or changing its owner, moves every change time; then those say nothing. */
static bool came_after(const Stamp *request, const Stamp *other)
{
    return request->modified > other->modified ||
           (other->changed == other->modified && request->changed > other->modified);
}

/* Whether it may have been dropped anew after the Java had finished and deleted it. */
static bool is_new(const Inquiry *inquiry, const Request *request, int sent)
{
    Stamp stamp;
    if (sent < 0 || !stamp_fd(sent, &stamp))
        return true;
    return inquiry->backup.adds_messages ? request->stamp.born > stamp.modified
                                         : came_after(&request->stamp, &stamp);
}

/* Work files also vanish in a clean-up, so sent/ must have a message for each that is gone. The
 * Java gives each request a name that sent/ does not have yet, so all there is this one's. */
static bool check_sent(Inquiry *inquiry, const Request *request, int backup, GError **error)
{
    AUTO_CLOSE int fd = fs_open(spool_place(inquiry->spool, PLACE_SENT), request->name, O_RDONLY);
    bool is_finished = inquiry->work->numbers->len == 0;
    bool is_extended = inquiry->backup.likeness == LIKENESS_EXTENDED;
    Census due, sent = {0};
    if (!count(inquiry, is_extended ? backup : inquiry->copy, &due, error) ||
        (fd >= 0 && !count(inquiry, fd, &sent, error)))
        return false;
    inquiry->prepared = due.messages;
    bool is_short = sent.messages - sent.buried < due.gone;
    bool was_tidied = fd < 0 && backup < 0;
    if (is_finished && is_new(inquiry, request, fd))
        inquiry->doubt = "it is newer than what sent/ holds under that name";
    else if (is_finished && is_short)
        inquiry->doubt = "it has no work files, yet sent/ holds only a part of it";
    else if (is_short && !was_tidied)
        inquiry->doubt = "its first work files are gone, yet sent/ does not hold them all";
    else if (due.buried && *(const char *)inquiry->facilities->pdata[0])
        inquiry->doubt = "the Java's RXA filter took several of its messages for one";
    return true;
}

static void note_as_sent(const Inquiry *inquiry, uint64_t ordinal, const char *facility)
{
    g_autofree char *destination = g_ascii_strdown(facility, -1);
    g_auto(Note) note = {.file = inquiry->job->id,
                         .ordinal = ordinal,
                         .destination = g_intern_string(destination),
                         .time = g_get_real_time()};
    outcome_set(&note.outcome, VERDICT_ACCEPTED,
                "sent by the Java SMM, whose response and rejected files have the answer");
    ledger_note(inquiry->spool->ledger, &note);
}

/* Whether smm would send it nowhere that the Java has not: its filter ignores the case of ids. */
static bool is_done(const Inquiry *inquiry, const Walk *walk)
{
    for (unsigned i = 0; i < walk->recipients->len; i++)
        if (!was_sent(inquiry->work, walk->number + i))
            return false;
    for (unsigned i = 0; i < inquiry->facilities->len; i++)
        if (java_overlooked_a_dose(walk->message, inquiry->facilities->pdata[i]))
            return false;
    return walk->recipients->len > 0;
}

/* The job starts at the first message with something left to do. Later ones need notes. */
static bool pass_what_was_sent(const Inquiry *inquiry, GError **error)
{
    Job *job = inquiry->job;
    g_auto(Walk) walk = walk_start(inquiry, inquiry->copy);
    for (uint64_t ordinal = 1; walk_on(&walk, inquiry, error); ordinal++) {
        if (!walk.message || ordinal > inquiry->prepared)
            return true;
        if (ordinal == job->progress.messages + 1 && is_done(inquiry, &walk)) {
            job->progress.messages = ordinal;
            job->first = job->progress.next = walk.message->end;
            continue;
        }
        /* What the Java took for several messages is rejected whole. */
        for (unsigned i = 0; i < walk.recipients->len && !walk.message->fault; i++)
            if (was_sent(inquiry->work, walk.number + i) &&
                !java_overlooked_a_dose(walk.message, walk.recipients->pdata[i]))
                note_as_sent(inquiry, ordinal, walk.recipients->pdata[i]);
    }
    return false;
}

/* Whether this is the file that the Java prepared. */
static bool identify(const Inquiry *inquiry, const Request *request)
{
    const Work *work = inquiry->work;
    Likeness likeness = inquiry->backup.likeness;
    if (work->numbers->len == 0)
        return likeness == LIKENESS_SAME || inquiry->backup.adds_messages;
    if (likeness != LIKENESS_NO_BACKUP)
        return likeness != LIKENESS_DIFFERENT;
    /* A replacement can bring an old modification time along, but not an old change time. */
    Stamp first;
    return stamp_at(work->folder, work->numbers->pdata[0], &first) &&
           MAX(request->stamp.modified, request->stamp.changed) <= first.modified;
}

static bool inquire(Inquiry *inquiry, Work *work, const Request *request, GError **error)
{
    AUTO_CLOSE int backup =
        fs_open(spool_place(inquiry->spool, PLACE_BACKUP), request->name, O_RDONLY);
    if (backup < 0 ? errno != ENOENT && errno != ELOOP && errno != EINVAL
                   : !java_compare_backup(backup, inquiry->copy, &inquiry->backup))
        return fail_errno(error, "cannot compare %s with the Java SMM's backup", request->name);
    if (!identify(inquiry, request)) {
        inquiry->doubt = "it is not the file that the Java SMM backed up under that name";
        return work_set_aside(work, inquiry->spool, error);
    }
    return (work->numbers->len == 0 || check_work(inquiry, error)) &&
           (inquiry->doubt || check_sent(inquiry, request, backup, error)) &&
           (inquiry->doubt || pass_what_was_sent(inquiry, error));
}

bool takeover_place_job(Spool *spool, Job *job, const Request *request, int copy,
                        const ReadOptions *options, GError **error)
{
    if (!spool->taking_over || job->generation > 0)
        return true;
    g_auto(Work) work;
    if (!work_open(&work, spool, job->name, error))
        return false;
    if (work.folder < 0)
        return true;
    g_autoptr(GPtrArray) facilities = java_read_facilities(&spool->folder);
    if (!facilities)
        return fail_errno(error, "cannot read the config");

    /* The Java had no limit on size, and each dose counts towards the numbers. */
    ReadOptions whole = {
        .charset = options->charset, .max_message_size = G_MAXINT, .file_name = ""};
    Inquiry inquiry = {
        spool, job, &work, copy, facilities, whole, .backup = {.likeness = LIKENESS_NO_BACKUP}};
    if (!inquire(&inquiry, &work, request, error))
        return false;
    if (inquiry.doubt)
        log_line(spool->log, "taking over %s from the Java SMM: all of it is sent, as %s",
                 job->name, inquiry.doubt);
    else
        log_line(spool->log,
                 "taking over %s from the Java SMM, which sent its first %" PRIu64 " messages",
                 job->name, job->progress.messages);
    return true;
}

bool takeover_finish_job(Spool *spool, const Job *job, GError **error)
{
    if (!spool->taking_over)
        return true;
    g_auto(Work) work;
    return work_open(&work, spool, job->name, error) && work_discard(&work, spool, error);
}

static bool recover_work(Spool *spool, const char *name, GError **error)
{
    g_autoptr(Job) job = NULL;
    g_auto(Work) work;
    if (!work_open(&work, spool, name, error) || !ledger_newest(spool->ledger, name, &job, error))
        return false;
    if (!fs_exists(spool_place(spool, PLACE_REQUEST), name) || name_is_ignored(name) ||
        name_is_temporary(name))
        return work_set_aside(&work, spool, error);
    return !job || work_discard(&work, spool, error);
}

bool takeover_recover(Spool *spool, GError **error)
{
    int requests = spool_place(spool, PLACE_REQUEST);
    AUTO_CLOSE int folder = fs_open_folder(requests, TAKEOVER_FOLDER);
    spool->taking_over = false;
    if (folder < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        return true;
    g_autoptr(GPtrArray) names = folder < 0 ? NULL : takeover_list(folder);
    if (!names)
        return fail_errno(error, "cannot list " TAKEOVER_FOLDER);
    spool->taking_over = unlinkat(requests, TAKEOVER_FOLDER, AT_REMOVEDIR) != 0;
    for (unsigned i = 0; i < names->len; i++)
        if (!recover_work(spool, names->pdata[i], error))
            return false;
    return true;
}
