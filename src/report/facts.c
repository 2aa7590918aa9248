#include "report/facts.h"

#include "config/outline.h"
#include "report/facts_census.h"
#include "spool/lock.h"
#include "spool/readings_file.h"
#include "spool/wishes.h"
#include "util/clock.h"
#include "util/fs.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A daemon confirms its marker at least once a minute. */
#define LONGEST_SILENCE (5 * MINUTE)

/* A disk is low below the first, or below both the second and a twentieth of its size. */
#define LITTLE_ROOM (UINT64_C(100) << 20)
#define AMPLE_ROOM (UINT64_C(2) << 30)

typedef struct {
    Facts facts;
    Census *census;
} Dossier;

static void dossier_clear(void *data)
{
    Dossier *dossier = data;
    g_free(dossier->facts.path);
    g_free(dossier->facts.label);
    g_free(dossier->facts.url);
    g_free(dossier->facts.source);
    g_free(dossier->facts.problem);
    g_free(dossier->facts.certificate_warning);
    g_clear_pointer(&dossier->facts.panels, g_array_unref);
    census_unref(dossier->census);
}

Facts *facts_ref(Facts *facts)
{
    return g_atomic_rc_box_acquire(facts);
}

void facts_unref(Facts *facts)
{
    g_atomic_rc_box_release_full(facts, dossier_clear);
}

static void set_text(char **text, const char *value)
{
    g_free(*text);
    *text = value ? text_printable(value) : NULL;
}

static void set_problem(Facts *facts, Status status, const char *problem)
{
    facts->status = status;
    set_text(&facts->problem, problem);
}

static Health health_of(const Facts *facts)
{
    if (facts->status == STATUS_SETUP_PROBLEM || facts->daemon_died)
        return HEALTH_BROKEN;
    bool retrying =
        facts->status == STATUS_PROBLEM || (facts->problem && facts->status != STATUS_DISABLED);
    bool neglected = facts->held->len > 0 || facts->rejected_files->len > 0 ||
                     (facts->paused && facts->waiting > 0);
    return retrying || neglected || facts->low_disk || facts->certificate_warning
               ? HEALTH_NEEDS_A_LOOK
               : HEALTH_WELL;
}

static Facts *begin(const char *path)
{
    Facts *facts = &g_atomic_rc_box_new0(Dossier)->facts;
    facts->path = g_strdup(path);
    facts->format = formats[0];
    facts->read_at = g_get_real_time();
    return facts;
}

/* Takes the census. */
static Facts *conclude(Facts *facts, Census *census)
{
    ((Dossier *)facts)->census = census;
    facts->waiting = census->waiting;
    facts->waiting_files = census->waiting_files;
    facts->oldest_waiting_at = census->oldest_waiting_at;
    facts->inbox_files = census->inbox_files;
    facts->oldest_in_inbox_at = census->oldest_in_inbox_at;
    facts->accepted = census->totals.accepted;
    facts->rejected = census->totals.rejected;
    facts->last_success_at = census->totals.last_accepted_at;
    facts->held = census->held;
    facts->rejected_files = census->rejected_files;
    if (census->error)
        set_problem(facts, STATUS_SETUP_PROBLEM, census->error->message);
    if (!facts->label) {
        g_autofree char *name = g_path_get_basename(facts->path);
        set_text(&facts->label, name);
    }
    if (!facts->url)
        set_text(&facts->url, "");
    facts->status_name = status_name(facts->status);
    facts->health = health_of(facts);
    return facts;
}

Facts *facts_unreadable(const char *path, const char *problem)
{
    Facts *facts = begin(path);
    set_problem(facts, STATUS_SETUP_PROBLEM, problem);
    return conclude(facts, census_new());
}

/* The likeliest come first. A second pass finds a marker that was renamed during the first. */
static Status read_marker(const Folder *folder, Stamp *marker)
{
    static const Status order[] = {
        STATUS_WAITING,       STATUS_STOPPED, STATUS_PROBLEM,   STATUS_SENDING,  STATUS_DISABLED,
        STATUS_SETUP_PROBLEM, STATUS_LOOKING, STATUS_PREPARING, STATUS_STARTING,
    };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(order); i++)
        if (stamp_at(folder->fd, marker_name(order[i % G_N_ELEMENTS(order)]), marker))
            return order[i % G_N_ELEMENTS(order)];
    return STATUS_UNMARKED;
}

static void set_kind(Facts *facts, const char *source, const Format *format, bool is_inbox)
{
    set_text(&facts->source, source);
    facts->format = format ? format : formats[0];
    facts->is_inbox = is_inbox;
}

/* Returns whether there is a notice with a label. */
static bool read_notice(Facts *facts, const Folder *folder)
{
    g_auto(Notice) notice = {0};
    notice_read(folder, &notice);
    facts->served = lock_is_taken(folder);
    if (notice.daemon && !facts->served) {
        /* It may have stopped cleanly between the two looks. */
        notice_clear(&notice);
        notice_read(folder, &notice);
        facts->served = lock_is_taken(folder);
    }
    facts->daemon_alive = notice.daemon && facts->served;
    facts->daemon_died = notice.daemon && !facts->served;
    set_text(&facts->label, notice.label);
    set_text(&facts->url, notice.url);
    set_kind(facts, notice.source, format_named(span_of(notice.format)), notice.inbox);
    set_text(&facts->problem, notice.problem);
    set_text(&facts->certificate_warning, notice.certificate_warning);
    facts->next_retry_at = facts->daemon_alive ? notice.next_retry_at : 0;
    facts->unclean_start_at = notice.unclean_start_at;
    facts->reply_times = notice.reply_times;
    if (notice.readings_origin) {
        g_autoptr(GArray) readings = readings_file_read(folder);
        facts->panels = panels_of(readings);
    }
    return notice.label != NULL;
}

static bool config_is_newer(const Folder *folder)
{
    Stamp config, notice;
    return !stamp_at(folder->fd, SETTINGS_NAME, &config) ||
           !stamp_at(folder->fd, ".smm/notice", &notice) || config.changed >= notice.modified;
}

static void read_settings(Facts *facts)
{
    g_autoptr(Settings) settings = settings_load(facts->path);
    set_text(&facts->label, settings->label);
    set_text(&facts->url, settings->shown_url);
    g_autofree char *source = outline_source(settings);
    set_kind(facts, source, settings->format, settings_make_an_inbox(settings));
    if (facts->served)
        return;
    if (settings->faults->len > 0)
        set_problem(facts, STATUS_SETUP_PROBLEM, settings->faults->pdata[0]);
    else if (facts->problem && g_str_has_prefix(facts->problem, SETTINGS_NAME ":"))
        set_problem(facts, STATUS_STOPPED, NULL);
}

/* An smm that cannot write in a folder leaves no marker to say so. */
static void check_new_folder(Facts *facts, const Folder *folder)
{
    if (faccessat(folder->fd, ".", W_OK, AT_EACCESS) == 0)
        return;
    g_autoptr(GError) error = NULL;
    fail_errno(&error, "smm has never served this folder, and this user cannot write in it");
    set_problem(facts, STATUS_SETUP_PROBLEM, error->message);
}

static void read_standing(Facts *facts, const Folder *folder)
{
    Stamp marker;
    facts->status = read_marker(folder, &marker);
    facts->paused = wish_stands(folder, WISH_PAUSE);
    if (!read_notice(facts, folder) || (!facts->served && config_is_newer(folder)))
        read_settings(facts);

    bool at_work = facts->status >= STATUS_STARTING && facts->status <= STATUS_SENDING;
    if (facts->daemon_died)
        set_problem(facts, STATUS_STOPPED,
                    "the daemon that served this folder died; start 'smm run' again");
    else if (facts->status == STATUS_UNMARKED && !facts->served)
        check_new_folder(facts, folder);
    else if (at_work && !facts->served)
        facts->status = STATUS_STOPPED;
    else if (facts->daemon_alive && !facts->problem && marker.mode &&
             stamp_age(&marker) > LONGEST_SILENCE)
        set_problem(facts, STATUS_PROBLEM,
                    "the daemon has not looked at this folder for minutes; check its disk");
}

static void read_disk(Facts *facts, const Folder *folder)
{
    struct statvfs disk;
    if (fstatvfs(folder->fd, &disk) != 0 || disk.f_blocks == 0)
        return;
    facts->free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    facts->disk_bytes = (uint64_t)disk.f_blocks * disk.f_frsize;
    facts->low_disk = facts->free_bytes < CLAMP(facts->disk_bytes / 20, LITTLE_ROOM, AMPLE_ROOM);
}

Facts *facts_read(const char *path, const Facts *earlier)
{
    Folder folder;
    g_autoptr(GError) error = NULL;
    if (!folder_open(&folder, path, &error))
        return facts_unreadable(path, error->message);
    folder.read_only = true;

    Facts *facts = begin(path);
    read_standing(facts, &folder);
    read_disk(facts, &folder);
    Census *last = earlier ? ((const Dossier *)earlier)->census : NULL;
    bool still_good = last && facts->served && facts->status == earlier->status &&
                      g_get_monotonic_time() < last->good_until;
    conclude(facts, still_good ? census_ref(last) : census_take(&folder, facts, last));
    folder_close(&folder);
    return facts;
}

int facts_compare(const void *a, const void *b)
{
    const Facts *first = *(Facts *const *)a;
    const Facts *second = *(Facts *const *)b;
    if (first->health != second->health)
        return first->health > second->health ? -1 : 1;
    return strcmp(first->path, second->path);
}
