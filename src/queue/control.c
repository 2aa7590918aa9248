#include "queue/control.h"

#include "config/settings.h"
#include "queue/connection.h"
#include "queue/control_user.h"
#include "spool/ledger.h"
#include "spool/lock.h"
#include "spool/marker.h"
#include "spool/names.h"
#include "spool/wishes.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <sys/stat.h>

/* Without inotify a daemon sees a wish within 15 s, and then gives a reply 5 s more. */
#define LONGEST_SKIP (30 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND)

enum {
    LOG_FAR_FROM_FULL = 1000 * 1000,
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Folder, folder_close)

static bool open_connection(Folder *folder, const char *path, GError **error)
{
    if (!folder_open(folder, path, error))
        return false;
    folder->read_only = true;
    if (fs_exists(folder->fd, SETTINGS_NAME))
        return true;
    return errno == ENOENT ? fail(error, "this is not a connection, as it has no " SETTINGS_NAME)
                           : fail_errno(error, "cannot look into the folder");
}

/* A new log must be one that the daemon can write. */
static void log_deed(const Folder *folder, const char *by, const char *deed)
{
    Stamp stamp;
    bool only_adds = stamp_at(folder->fd, LOG_NAME, &stamp) && stamp.size < LOG_FAR_FROM_FULL;
    if (!only_adds && !control_user_can_share(folder))
        return;
    Log *log = log_new();
    log_line(log, "%s: %s", by, deed);
    log_flush(log, folder->fd, folder->group);
    log_free(log);
}

static void mark_unless_served(const Folder *folder, Status status)
{
    if (!lock_is_taken(folder) && !fs_exists(folder->fd, "smm-has-setup-problem"))
        marker_show(&(Marker){0}, folder, status);
}

char *control_pause(const char *folder, const char *by, GError **error)
{
    g_auto(Folder) place;
    if (!open_connection(&place, folder, error))
        return NULL;
    if (wish_stands(&place, WISH_PAUSE))
        return g_strdup("It is paused already.");
    g_autoptr(Settings) settings = settings_load(folder);
    if (settings_make_an_inbox(settings)) {
        fail(error, "this is an inbox, which sends nothing; pause the folder that sends here, or "
                    "set Blocked Times to have a source's senders wait");
        return NULL;
    }
    if (!wish_make(&place, WISH_PAUSE, error))
        return NULL;
    log_deed(&place, by, "asked to pause");
    mark_unless_served(&place, STATUS_DISABLED);
    return g_strdup("Paused. Nothing more is sent until it is resumed.");
}

char *control_resume(const char *folder, const char *by, GError **error)
{
    g_auto(Folder) place;
    if (!open_connection(&place, folder, error))
        return NULL;
    if (!wish_stands(&place, WISH_PAUSE))
        return g_strdup("It is not paused.");
    if (!wish_withdraw(&place, WISH_PAUSE) || !fs_sync(place.fd)) {
        fail_errno(error, "cannot end the pause");
        return NULL;
    }
    log_deed(&place, by, "asked to resume");
    mark_unless_served(&place, STATUS_STOPPED);
    return g_strdup(lock_is_taken(&place) ? "Resumed."
                                          : "Resumed. Sending goes on with the next 'smm run'.");
}

char *control_retry(const char *folder, const char *by, GError **error)
{
    g_auto(Folder) place;
    if (!open_connection(&place, folder, error))
        return NULL;
    if (wish_stands(&place, WISH_PAUSE)) {
        fail(error, "the connection is paused; resume it instead");
        return NULL;
    }
    if (!wish_make(&place, WISH_RETRY, error))
        return NULL;
    log_deed(&place, by, "asked to retry");
    return g_strdup("Trying again now.");
}

static uint64_t count_rejected(Folder *folder)
{
    g_autoptr(Ledger) ledger =
        folder_open_place(folder, PLACE_STATE, NULL) ? ledger_open(folder, NULL) : NULL;
    return ledger ? ledger_state(ledger).totals.rejected : 0;
}

static Report serve_until_idle(Connection *connection)
{
    Report report;
    while ((report = connection_serve(connection)).wake_at != NEVER)
        g_usleep((gulong)MAX(report.wake_at - g_get_monotonic_time(), 0));
    return report;
}

/* The wish is made once all that is ready has been taken in, so that it means the first message. */
static bool skip_alone(const Folder *folder, const char *path, Wish wish, GError **error)
{
    if (!control_user_can_share(folder))
        return fail(error, CONTROL_USER_ADVICE);
    Connection *connection = connection_new(path, SERVE_WISHES, (Waker){0});
    Report report = serve_until_idle(connection);
    bool done = true;
    if (report.standing != STANDING_SETUP_PROBLEM && report.standing != STANDING_LOCKED_OUT) {
        done = wish_make(folder, wish, error);
        connection_nudge(connection, NUDGE_SETTINGS);
        report = serve_until_idle(connection);
        wish_withdraw(folder, wish);
    }
    if (done && report.problem && report.rejected == 0)
        done = fail(error, "nothing was skipped: %s", report.problem);
    connection_nudge(connection, NUDGE_STOP);
    connection_serve(connection);
    connection_free(connection);
    return done;
}

static bool skip_by_wish(const Folder *folder, Wish wish, GError **error)
{
    if (!wish_make(folder, wish, error))
        return false;
    int64_t until = g_get_monotonic_time() + LONGEST_SKIP;
    while (wish_stands(folder, wish) || wish_stands(folder, WISH_SKIPPING)) {
        if (g_get_monotonic_time() < until && lock_is_taken(folder))
            g_usleep(POLL_INTERVAL);
        else if (wish_withdraw(folder, wish))
            return fail(error, "nothing was skipped, as the smm that serves this folder did not "
                               "answer; see 'smm status'");
        else if (wish_stands(folder, WISH_SKIPPING))
            return fail(error, "the skip has begun but is not finished; see " LOG_NAME);
        else
            break;
    }
    return true;
}

char *control_skip(const char *folder, bool whole_file, const char *by, GError **error)
{
    g_auto(Folder) place;
    if (!open_connection(&place, folder, error))
        return NULL;
    log_deed(&place, by,
             whole_file ? "asked to skip the rest of a file" : "asked to skip a message");
    uint64_t before = count_rejected(&place);
    Wish wish = whole_file ? WISH_SKIP_FILE : WISH_SKIP_MESSAGE;
    if (!(lock_is_taken(&place) ? skip_by_wish(&place, wish, error)
                                : skip_alone(&place, folder, wish, error)))
        return NULL;
    uint64_t after = count_rejected(&place);
    if (after <= before) {
        fail(error, "nothing was skipped: no message is waiting, or the config or the disk is at "
                    "fault; see 'smm status'");
        return NULL;
    }
    return g_strdup_printf("Set %" G_GUINT64_FORMAT " message%s aside as rejected.", after - before,
                           after - before == 1 ? "" : "s");
}

static char *name_before_rejection(const char *name)
{
    GString *plain = g_string_new(name);
    g_string_replace(plain, REJECTED, "", 0);
    return g_string_free(plain, false);
}

bool control_can_resend(const char *name)
{
    if (name[0] == '.' || !strstr(name, REJECTED) || strchr(name, '/'))
        return false;
    g_autofree char *plain = name_before_rejection(name);
    return !name_is_ignored(plain) && !name_is_temporary(plain);
}

/* The reasons come second, so that a rejected file is never without them. */
static bool finish_requeueing(int requests, const char *rejected, GError **error)
{
    g_autofree char *reasons = g_strconcat(rejected, REASON, NULL);
    fs_remove(requests, reasons);
    return fs_sync(requests) || fail_errno(error, "cannot sync the request folder");
}

static bool requeue(int requests, const char *name, Name *queued, GError **error)
{
    Stamp stamp;
    if (!control_can_resend(name))
        return fail(error, "this is not a rejected file, such as a" REJECTED ".hl7");
    if (!stamp_at(requests, name, &stamp))
        return fail_errno(error, "cannot find the rejected file");
    if (!S_ISREG(stamp.mode))
        return fail(error, "this is not a regular file");

    g_autofree char *plain = name_before_rejection(name);
    for (uint64_t number = 0;;) {
        number = name_free_number(plain, NAMING_OUTPUT, number, &requests, 1);
        *queued = name_numbered(plain, NAMING_OUTPUT, number);
        if (fs_rename(requests, name, requests, queued->text))
            return finish_requeueing(requests, name, error);
        if (errno != EEXIST)
            return fail_errno(error, "cannot rename the rejected file");
    }
}

char *control_resend(const char *folder, const char *name, const char *by, GError **error)
{
    g_auto(Folder) place;
    Name queued;
    if (!open_connection(&place, folder, error) ||
        !folder_open_place(&place, PLACE_REQUEST, error) ||
        !requeue(place.places[PLACE_REQUEST], name, &queued, error))
        return NULL;
    g_autofree char *deed = g_strdup_printf("queued %s again as %s", name, queued.text);
    log_deed(&place, by, deed);
    g_autofree char *shown = text_printable(queued.text);
    return g_strdup_printf("Queued again as %s.%s", shown,
                           lock_is_taken(&place) ? "" : " It is sent with the next 'smm run'.");
}

static char *resend_remote(const Settings *settings, GError **error)
{
    const Source *source = settings->receiving.source;
    if (settings->faults->len > 0) {
        fail(error, "%s", (const char *)settings->faults->pdata[0]);
        return NULL;
    }
    if (source && source->resend)
        return source->resend(&settings->receiving, error);
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        const Destination *to = settings->destinations->pdata[i];
        if (to->transport->resend)
            return to->transport->resend(to, error);
    }
    fail(error, "this connection has no dead letters; name a rejected file in its request folder");
    return NULL;
}

char *control_resend_remote(const char *folder, const char *by, GError **error)
{
    g_auto(Folder) place;
    if (!open_connection(&place, folder, error))
        return NULL;
    g_autoptr(Settings) settings = settings_load(folder);
    char *sentence = resend_remote(settings, error);
    if (sentence)
        log_deed(&place, by, sentence);
    return sentence;
}
