#include "report/unfiled.h"

#include "queue/delivery.h"
#include "queue/feed.h"
#include "report/needle.h"
#include "spool/listing.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>

typedef struct {
    const char *connection;
    const Query *query;
    const Needle *text;
    GPtrArray *hits;
    Spool spool;
    Settings *settings; /* loaded once something waits */
} Search;

typedef struct {
    const Job *job; /* NULL if it is not taken in */
    const char *request;
    Place place;
    const char *name; /* in that place */
    int64_t since;
    const char *reason;
} WaitingFile;

static bool wants_more(const Search *search)
{
    return search->hits->len <= search->query->limit;
}

static const Settings *settings_of(Search *search)
{
    if (!search->settings)
        search->settings = settings_load(search->connection);
    return search->settings;
}

static bool is_whole(const char *name, const Needle *text)
{
    return strlen(name) == text->length && needle_starts(text, span_of(name));
}

static bool is_named(const WaitingFile *file, const Needle *text)
{
    return text->length == 0 || is_whole(file->request, text) || is_whole(file->name, text);
}

static bool is_meant(const Message *message, const Needle *text)
{
    const char *key = message->ordering_key;
    return is_whole(message->control_id, text) || is_whole(key, text) ||
           (needle_starts(text, span_of(key)) && key[text->length] == '^');
}

static char *valid_text(const char *text)
{
    return g_utf8_make_valid(text ? text : "", -1);
}

/* `message` is NULL for a file that has none. */
static void add_hit(Search *search, const WaitingFile *file, const Message *message,
                    const char *destination, const Note *note)
{
    Verdict verdict = note->outcome.verdict;
    bool is_over = verdict_is_final(verdict);
    Period period = search->query->period;
    /* What has waited since before the period has waited in it too. */
    if (!period_holds(period, is_over ? note->time
                                      : MAX(file->since, MIN(period.since, g_get_real_time()))))
        return;

    Hit *hit = hit_new(search->connection);
    hit->time = is_over ? note->time : file->since;
    hit->file = text_printable(file->job ? file->job->output_name : file->name);
    hit->ordinal = note->ordinal;
    hit->control_id = valid_text(message ? message->control_id : NULL);
    hit->patient = valid_text(message ? message->ordering_key : NULL);
    hit->destination = valid_text(destination);
    if (is_over)
        hit->fate = verdict == VERDICT_ACCEPTED ? FATE_ACCEPTED : FATE_REJECTED;
    hit->reason = valid_text(note->outcome.reason ? note->outcome.reason : file->reason);
    hit->tries = (unsigned)note->tries;
    *hit->whereabouts = (Whereabouts){.is_known = message != NULL,
                                      .place = file->place,
                                      .name = g_strdup(file->name),
                                      .position = message ? message->start : 0,
                                      .charset = g_strdup(message ? message->charset : NULL)};
    g_ptr_array_add(search->hits, hit);
}

/* Takes the message, and adds a hit for each of its destinations. */
static bool add_hits(Search *search, const WaitingFile *file, Message *message, uint64_t ordinal,
                     GError **error)
{
    const Settings *settings = settings_of(search);
    if (!file->job || settings->faults->len > 0) {
        add_hit(search, file, message, settings->label, &(Note){.ordinal = ordinal});
        message_free(message);
        return true;
    }
    g_autoptr(GArray) copies = g_array_new(false, false, sizeof(Copy));
    plan_copies(&settings->treatment, settings->destinations, message, file->request, copies);
    bool recalled = true;
    for (unsigned i = 0; i < copies->len; i++) {
        Delivery *delivery =
            delivery_new((Job *)file->job, g_array_index(copies, Copy, i), ordinal);
        recalled = recalled && ledger_recall(search->spool.ledger, &delivery->note, error);
        add_hit(search, file, delivery->copy.part, delivery->copy.destination->label,
                &delivery->note);
        delivery_free(delivery);
    }
    return recalled;
}

static bool search_file(Search *search, const WaitingFile *file, const Format *format, int fd,
                        GError **error)
{
    Progress progress = file->job ? file->job->progress : (Progress){0};
    ReadOptions options = read_options_of(settings_of(search));
    g_autoptr(Reader) reader = format->open(fd, progress.next, &options);
    bool named = is_named(file, search->text);
    for (uint64_t ordinal = progress.messages + 1; wants_more(search); ordinal++) {
        g_autoptr(Message) message = NULL;
        if (!format->next(reader, &message, error))
            return false;
        if (!message)
            break;
        if ((named || is_meant(message, search->text)) &&
            !add_hits(search, file, g_steal_pointer(&message), ordinal, error))
            return false;
    }
    return true;
}

static bool search_job(void *context, Job *job, GError **error)
{
    Search *search = context;
    if (job->filed || !wants_more(search))
        return true;
    WaitingFile file = {job, job->name, PLACE_BACKUP, job->output_name, job->taken_at, NULL};
    AUTO_CLOSE int fd = -1;
    if (spool_place(&search->spool, PLACE_BACKUP) >= 0 &&
        !backup_open(&search->spool, job, &fd, error))
        return false;
    if (fd < 0) {
        file.place = PLACE_REQUEST;
        file.name = job->name;
        fd = fs_open(spool_place(&search->spool, PLACE_REQUEST), job->name, O_RDONLY);
    }
    return fd < 0 || search_file(search, &file, job->format, fd, error);
}

static bool search_request(Search *search, const char *name, GError **error)
{
    AUTO_CLOSE int fd = fs_open(spool_place(&search->spool, PLACE_REQUEST), name, O_RDONLY);
    Stamp stamp;
    if (fd < 0 || !stamp_fd(fd, &stamp))
        return errno == ENOENT || errno == ELOOP || errno == EINVAL ||
               fail_errno(error, "cannot read %s", name);

    const Settings *settings = settings_of(search);
    const Format *format = settings->format ? settings->format : formats[0];
    ReadOptions options = read_options_of(settings);
    g_autoptr(GError) why_held = NULL;
    Survey survey = format->survey(fd, &options, &why_held);
    WaitingFile file = {
        NULL, name, PLACE_REQUEST, name, stamp.changed / 1000, "smm has not taken its file in yet"};
    if (why_held)
        file.reason = why_held->message;
    else if (name_is_temporary(name))
        file.reason = "its file has a temporary name; rename it to have it sent";
    if (survey != SURVEY_NO_MESSAGE)
        return search_file(search, &file, format, fd, error);
    if (is_named(&file, search->text))
        add_hit(search, &file, NULL, settings->label, &(Note){0});
    return true;
}

static bool search_requests(Search *search, GError **error)
{
    if (spool_place(&search->spool, PLACE_REQUEST) < 0)
        return true;
    g_autoptr(Listing) listing = listing_take(&search->spool, error);
    bool whole = listing != NULL;
    for (unsigned i = 0; listing && i < listing->names->len && wants_more(search); i++)
        whole &= search_request(search, listing->names->pdata[i], whole ? error : NULL);
    return whole;
}

bool unfiled_search(Folder *folder, const char *connection, const Query *query, GPtrArray *hits,
                    GError **error)
{
    if (!chronicle_open_place(folder, PLACE_REQUEST, error) ||
        !chronicle_open_place(folder, PLACE_BACKUP, error) ||
        !chronicle_open_place(folder, PLACE_STATE, error))
        return false;
    bool has_state = folder->places[PLACE_STATE] >= 0;
    g_autoptr(Ledger) ledger = has_state ? ledger_open(folder, error) : NULL;
    if (has_state && !ledger)
        return false;

    g_autoptr(Needle) text = needle_new(span_of(query->text));
    Search search = {connection, query, text, hits, {.folder = *folder, .ledger = ledger}, NULL};
    bool whole = (!ledger || ledger_visit(ledger, PASS_ALL, search_job, &search, error)) &&
                 search_requests(&search, error);
    g_clear_pointer(&search.settings, settings_free);
    return whole;
}
