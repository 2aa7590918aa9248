#include "report/unfiled.h"

#include "queue/delivery.h"
#include "queue/feed.h"
#include "report/needle.h"
#include "spool/listing.h"
#include "tray/database.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>

typedef struct {
    const char *connection;
    const Query *query;
    const Needle *text;
    const GArray *numbers; /* if not NULL, these are sought in place of the text */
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

/* The ordinal of the last message of the job that may be sought. */
static uint64_t last_sought(const Search *search, const Job *job)
{
    if (!search->numbers)
        return UINT64_MAX;
    uint64_t last = 0;
    for (unsigned i = 0; job->received && i < search->numbers->len; i++) {
        uint64_t number = g_array_index(search->numbers, uint64_t, i);
        /* A file has no more messages than bytes, or else one. */
        if (number >= job->received && number - job->received <= job->size)
            last = MAX(last, number - job->received + 1);
    }
    return last;
}

static bool has_number(const GArray *numbers, uint64_t number)
{
    for (unsigned i = 0; i < numbers->len; i++)
        if (g_array_index(numbers, uint64_t, i) == number)
            return true;
    return false;
}

static bool is_meant(const Message *message, const Needle *text)
{
    const char *key = message->ordering_key;
    return is_whole(message->control_id, text) || is_whole(key, text) ||
           (needle_starts(text, span_of(key)) && key[text->length] == '^');
}

static bool is_sought(Search *search, const WaitingFile *file, Message *message, uint64_t ordinal)
{
    if (search->numbers)
        return file->job && has_number(search->numbers, file->job->received + ordinal - 1);
    if (is_named(file, search->text))
        return true;
    plan_labels(&settings_of(search)->treatment, message);
    return is_meant(message, search->text);
}

static void add_handover(void *hit, const char *folder, uint64_t number)
{
    hit_add_handover(hit, folder, number);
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
    hit->is_handed_over = verdict == VERDICT_PENDING;
    hit->time = is_over || hit->is_handed_over ? note->time : file->since;
    hit->file = text_printable(file->job ? file->job->output_name : file->name);
    hit->ordinal = note->ordinal;
    hit->control_id = valid_text(message ? message->control_id : NULL);
    hit->patient = valid_text(message ? message->ordering_key : NULL);
    hit->destination = valid_text(destination);
    if (is_over)
        hit->fate = verdict == VERDICT_ACCEPTED ? FATE_ACCEPTED : FATE_REJECTED;
    const char *reason = note->outcome.reason ? note->outcome.reason : file->reason;
    hit->reason = valid_text(hit->is_handed_over ? NULL : reason);
    hit->tries = (unsigned)note->tries;
    if (file->job && file->job->received)
        hit->received = file->job->received + note->ordinal - 1;
    onward_visit(note->outcome.onward, add_handover, hit);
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
        plan_labels(&settings->treatment, message);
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
    uint64_t last = last_sought(search, file->job);
    for (uint64_t ordinal = progress.messages + 1; ordinal <= last && wants_more(search);
         ordinal++) {
        g_autoptr(Message) message = NULL;
        if (!format->next(reader, &message, error))
            return false;
        if (!message)
            break;
        if (is_sought(search, file, message, ordinal) &&
            !add_hits(search, file, g_steal_pointer(&message), ordinal, error))
            return false;
    }
    return true;
}

static bool search_job(void *context, Job *job, GError **error)
{
    Search *search = context;
    if (job->filed || !wants_more(search) || last_sought(search, job) == 0)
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
    /* What smm has put in an inbox is in the history. */
    bool in_inbox = settings_make_an_inbox(settings_of(search));
    if (in_inbox && strspn(name, G_CSET_DIGITS) == HANDOVER_DIGITS)
        return true;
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
    if (in_inbox)
        file.reason = "its file is in an inbox, for another program to take";
    else if (why_held)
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

static void search_tray(Search *search)
{
    Stamp tray;
    Ledger *ledger = search->spool.ledger;
    if (!ledger || !stamp_at(search->spool.folder.fd, TRAY_PATH, &tray))
        return;
    uint64_t taken = ledger_state(ledger).received;
    for (unsigned i = 0; i < search->numbers->len; i++) {
        Handover handover = {search->connection, g_array_index(search->numbers, uint64_t, i)};
        if (handover.number > taken)
            g_ptr_array_add(search->hits,
                            hit_of_handover(handover, FATE_WAITING, tray.modified / 1000,
                                            "it is stored here, until an smm serves this folder"));
    }
}

static bool carry_out(Search search, Folder *folder, GError **error)
{
    if (!chronicle_open_place(folder, PLACE_REQUEST, error) ||
        !chronicle_open_place(folder, PLACE_BACKUP, error) ||
        !chronicle_open_place(folder, PLACE_STATE, error))
        return false;
    bool has_state = folder->places[PLACE_STATE] >= 0;
    g_autoptr(Ledger) ledger = has_state ? ledger_open(folder, error) : NULL;
    if (has_state && !ledger)
        return false;

    search.spool = (Spool){.folder = *folder, .ledger = ledger};
    if (search.numbers)
        search_tray(&search);
    bool whole = (!ledger || ledger_visit(ledger, PASS_ALL, search_job, &search, error)) &&
                 (search.numbers || search_requests(&search, error));
    g_clear_pointer(&search.settings, settings_free);
    return whole;
}

bool unfiled_search(Folder *folder, const char *connection, const Query *query, GPtrArray *hits,
                    GError **error)
{
    g_autoptr(Needle) text = needle_new(span_of(query->text));
    return carry_out((Search){connection, query, text, .hits = hits}, folder, error);
}

bool unfiled_search_received(Folder *folder, const char *connection, const GArray *numbers,
                             GPtrArray *hits, GError **error)
{
    static const Query all = {.text = "", .limit = UINT_MAX};
    g_autoptr(Needle) text = needle_new(span_of(all.text));
    return carry_out((Search){connection, &all, text, .numbers = numbers, .hits = hits}, folder,
                     error);
}
