#include "source/mail_source.h"

#include "source/door.h"
#include "source/imap.h"
#include "source/mail_parts.h"

#include <inttypes.h>

#define MEGABYTE ((size_t)1024 * 1024)
#define LEAST_SIZE_LIMIT (64 * MEGABYTE)
#define MOST_BYTES_IN_BATCH (4 * MEGABYTE)
#define MOST_MAILS_IN_BATCH 128

/* What the bookmark holds. All that lies between `marked` and `stored` is to be marked as done. */
typedef struct {
    uint32_t validity;
    uint32_t marked;
    uint32_t stored;
} Progress;

typedef struct {
    Door *door;
    Imap imap;
    Outcome *failure;
    char *key;     /* of the bookmark */
    char *keyword; /* marks a mail as done */
    size_t size_limit;
    Progress progress;
    uint32_t marked_on_disk;
    bool cannot_mark;

    /* Fetched, and not yet stored. */
    GArray *batch; /* of Mail */
    size_t batch_bytes;
    uint32_t batch_end;
} Visit;

/* It outlasts the bookmark, and the mailbox's move to another server. Being the folder's own, it
 * does not hide a mail that a person moves here from another folder's mailbox. */
static char *keyword_of(const SourceOptions *options)
{
    g_autofree char *name = g_path_get_basename(options->line->folder);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("smm-stored-%.8s", hash);
}

static bool fail_on_disk(const Visit *visit, const GError *error)
{
    outcome_set(visit->failure, VERDICT_TRY_LATER, "%s", error->message);
    return false;
}

static bool read_progress(Visit *visit)
{
    g_autoptr(GString) value = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!door_read_bookmark(visit->door, span_of(visit->key), value, &error))
        return fail_on_disk(visit, error);
    char *at = value->str;
    Progress *progress = &visit->progress;
    progress->validity = (uint32_t)g_ascii_strtoull(at, &at, 10);
    progress->marked = (uint32_t)g_ascii_strtoull(at, &at, 10);
    progress->stored = (uint32_t)g_ascii_strtoull(at, &at, 10);

    const Imap *imap = &visit->imap;
    bool went_back = imap->next_uid != 0 && imap->next_uid <= progress->stored;
    if (progress->validity != imap->validity || went_back) {
        if (value->len > 0)
            log_line(door_log(visit->door),
                     "the server has numbered its mails anew, so each that "
                     "lacks the keyword %s is taken",
                     visit->keyword);
        *progress = (Progress){.validity = imap->validity};
    }
    visit->marked_on_disk = progress->marked;
    return true;
}

static bool store(Visit *visit, const GArray *consignments, Progress progress)
{
    g_autofree char *value = g_strdup_printf("%" PRIu32 " %" PRIu32 " %" PRIu32, progress.validity,
                                             progress.marked, progress.stored);
    Bookmark bookmark = {.key = span_of(visit->key), .value = span_of(value)};
    g_autoptr(GError) error = NULL;
    if (!door_store(visit->door, consignments ? (const void *)consignments->data : NULL,
                    consignments ? consignments->len : 0, &bookmark, 1, &error))
        return fail_on_disk(visit, error);
    visit->progress = progress;
    visit->marked_on_disk = progress.marked;
    return true;
}

/* In two commands, since some servers take no keywords. */
static bool mark_as_done(Visit *visit)
{
    Progress *progress = &visit->progress;
    if (progress->marked >= progress->stored)
        return true;
    if (!imap_flag(&visit->imap, progress->marked + 1, progress->stored, visit->keyword) ||
        !imap_flag(&visit->imap, progress->marked + 1, progress->stored, "\\Seen"))
        return false;
    if (visit->imap.is_refused && !visit->cannot_mark)
        log_line(door_log(visit->door), "the mail server will not mark stored mails as read");
    visit->cannot_mark |= visit->imap.is_refused;
    progress->marked = progress->stored;
    return true;
}

static GArray *consignments_new(void)
{
    return g_array_new(false, false, sizeof(Consignment));
}

static void consign(GArray *consignments, const Mail *mail, MailPart part)
{
    Consignment consignment = {.sender = mail->sender,
                               .token = span_of(mail->message_id),
                               .content = span_of_string(part.content),
                               .name = part.name,
                               .is_unusable = part.fault != NULL};
    g_array_append_val(consignments, consignment);
}

static bool store_batch(Visit *visit)
{
    if (visit->batch->len == 0)
        return true;
    g_autoptr(GArray) consignments = consignments_new();
    for (unsigned i = 0; i < visit->batch->len; i++) {
        const Mail *mail = &g_array_index(visit->batch, Mail, i);
        for (unsigned j = 0; j < mail->parts->len; j++)
            consign(consignments, mail, g_array_index(mail->parts, MailPart, j));
    }
    Progress progress = {visit->progress.validity, visit->progress.marked, visit->batch_end};
    bool stored = store(visit, consignments, progress);
    g_array_set_size(visit->batch, 0);
    visit->batch_bytes = 0;
    return stored && mark_as_done(visit);
}

/* The mail stays unmarked, and a held file calls for a person: `copy`, or else a note. */
static bool pass_over(Visit *visit, uint32_t uid, const char *cause, const GByteArray *copy)
{
    if (!store_batch(visit))
        return false;
    g_autofree char *note = g_strdup_printf(
        "mail %" PRIu32 " is not taken, and stays in the mailbox: %s\n", uid, cause);
    g_autofree char *name = g_strdup_printf("mail-%" PRIu32 ".%s", uid, copy ? "eml" : "txt");
    Consignment consignment = {
        .content = copy ? (Span){(const char *)copy->data, copy->len} : span_of(note),
        .name = name,
        .is_unusable = true,
    };
    g_autoptr(GArray) consignments = g_array_append_val(consignments_new(), consignment);
    if (!store(visit, consignments, (Progress){visit->progress.validity, uid, uid}))
        return false;
    log_line(door_log(visit->door), "%s", g_strchomp(note));
    return true;
}

static bool take_mail(Visit *visit, ImapEntry entry)
{
    g_autoptr(GByteArray) bytes = NULL;
    bool fits = entry.size <= visit->size_limit;
    if (fits && !imap_fetch(&visit->imap, entry.uid, visit->size_limit, &bytes))
        return false;
    if (!fits || (bytes && bytes->len > visit->size_limit)) {
        g_autofree char *cause = g_strdup_printf("it is over %zu MB; raise Max Message Size",
                                                 visit->size_limit / MEGABYTE);
        return pass_over(visit, entry.uid, cause, NULL);
    }
    if (!bytes || bytes->len == 0)
        return pass_over(visit, entry.uid, "the server would not give it, or has just lost it",
                         NULL);

    Mail mail =
        mail_take_apart(bytes, door_options(visit->door)->format, door_reading(visit->door));
    if (mail.fault) {
        bool passed = pass_over(visit, entry.uid, mail.fault, bytes);
        mail_clear(&mail);
        return passed;
    }
    for (unsigned i = 0; i < mail.parts->len; i++)
        if (g_array_index(mail.parts, MailPart, i).fault)
            log_line(door_log(visit->door), "a part of mail %" PRIu32 " is held: %s", entry.uid,
                     g_array_index(mail.parts, MailPart, i).fault);
    g_array_append_val(visit->batch, mail);
    visit->batch_bytes += bytes->len;
    visit->batch_end = entry.uid;
    return true;
}

/* Batches start small and grow, so that a low Max Waiting is not far overshot. */
static bool take_all(Visit *visit)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(ImapEntry));
    if (!read_progress(visit) || !mark_as_done(visit) ||
        !imap_list(&visit->imap, visit->progress.stored, visit->keyword, entries))
        return false;
    unsigned room = 1;
    for (unsigned i = 0; i < entries->len && door_is_open(visit->door); i++) {
        if (!take_mail(visit, g_array_index(entries, ImapEntry, i)))
            return false;
        if (visit->batch->len < room && visit->batch_bytes < MOST_BYTES_IN_BATCH)
            continue;
        if (!store_batch(visit))
            return false;
        room = MIN(2 * room, MOST_MAILS_IN_BATCH);
    }
    return store_batch(visit) &&
           (visit->progress.marked == visit->marked_on_disk || store(visit, NULL, visit->progress));
}

static void poll_mailbox(Door *door, Outcome *failure)
{
    const SourceOptions *options = door_options(door);
    g_autofree char *key = imap_identify(options);
    g_autofree char *keyword = keyword_of(options);
    g_autoptr(GArray) batch = g_array_new(false, false, sizeof(Mail));
    g_array_set_clear_func(batch, (GDestroyNotify)mail_clear);
    Visit visit = {.door = door,
                   .failure = failure,
                   .key = key,
                   .keyword = keyword,
                   .size_limit = MAX(LEAST_SIZE_LIMIT, 2 * options->max_message_size),
                   .batch = batch};
    bool done = imap_open(&visit.imap, options, door_is_closing(door)) && take_all(&visit);
    if (!done && failure->verdict == VERDICT_NONE)
        outcome_set(failure, visit.imap.failure.verdict, "%s", visit.imap.failure.reason);
    imap_close(&visit.imap);
}

static Contact contact(const SourceOptions *options)
{
    g_auto(Imap) imap = {0};
    if (!imap_open(&imap, options, NULL))
        return (Contact){false, imap.failed_step, g_strdup(imap.failure.reason)};
    return (Contact){true, STEP_REPLY,
                     g_strdup_printf("logged in and opened the mailbox, whose count of mails is "
                                     "%" PRIu32,
                                     imap.count)};
}

const Source mail_source = {
    .name = "MAIL",
    .default_time = "every 1m",
    .check = imap_check,
    .poll = poll_mailbox,
    .contact = contact,
};
