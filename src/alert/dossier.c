#include "alert/dossier.h"

#include "config/plain_text.h"
#include "util/fs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define NAME "alerts"
#define DRAFT_NAME "alerts.new"

Dossier *dossier_new(const char *path)
{
    Dossier *dossier = g_new0(Dossier, 1);
    dossier->path = g_strdup(path);
    return dossier;
}

void dossier_free(Dossier *dossier)
{
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++)
        g_free(dossier->episodes[condition].detail);
    g_free(dossier->path);
    g_free(dossier->label);
    g_free(dossier->on_disk);
    g_free(dossier);
}

static void put_number(GKeyFile *file, const char *group, const char *key, uint64_t number)
{
    if (number != 0)
        g_key_file_set_uint64(file, group, key, number);
}

static char *describe(const Dossier *dossier)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++) {
        const Episode *episode = &dossier->episodes[condition];
        const char *group = condition_name(condition);
        put_number(file, group, "since", (uint64_t)episode->trail.since);
        put_number(file, group, "count", episode->trail.count);
        put_number(file, group, "count_before", episode->trail.count_before);
        put_number(file, group, "raised", episode->raised);
        put_number(file, group, "beginning_owed", episode->beginning_owed);
        put_number(file, group, "recovery_owed", episode->recovery_owed);
        if (episode->beginning_owed && episode->detail)
            g_key_file_set_string(file, group, "detail", episode->detail);
    }
    return g_key_file_to_data(file, NULL, NULL);
}

static Episode read_episode(GKeyFile *file, const char *group)
{
    return (Episode){
        .trail = {MAX(g_key_file_get_int64(file, group, "since", NULL), 0),
                  g_key_file_get_uint64(file, group, "count", NULL),
                  g_key_file_get_uint64(file, group, "count_before", NULL)},
        .raised = g_key_file_get_boolean(file, group, "raised", NULL),
        .detail = g_key_file_get_string(file, group, "detail", NULL),
        .beginning_owed = (unsigned)g_key_file_get_uint64(file, group, "beginning_owed", NULL),
        .recovery_owed = (unsigned)g_key_file_get_uint64(file, group, "recovery_owed", NULL),
    };
}

static int open_state(const Dossier *dossier)
{
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, dossier->path);
    return folder < 0 ? -1 : fs_open_folder(folder, folder_name_of(folder, PLACE_STATE));
}

/* A missing or damaged file costs an alert that is told again, at worst. */
static void load(Dossier *dossier)
{
    AUTO_CLOSE int state = open_state(dossier);
    AUTO_CLOSE int fd = fs_open(state, NAME, O_RDONLY);
    g_autoptr(GBytes) bytes = fd < 0 ? NULL : plain_text_read(fd, PLAIN_TEXT_LIMIT, NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (bytes && g_bytes_get_size(bytes) > 0)
        g_key_file_load_from_bytes(file, bytes, G_KEY_FILE_KEEP_TRANSLATIONS, NULL);
    dossier->on_disk = g_key_file_to_data(file, NULL, NULL);
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++)
        if (!dossier->episodes[condition].raised)
            dossier->episodes[condition] = read_episode(file, condition_name(condition));
}

static bool store(const Dossier *dossier, const char *text)
{
    AUTO_CLOSE int state = open_state(dossier);
    Stamp stamp;
    if (state < 0 || !stamp_fd(state, &stamp) || !fs_remove(state, DRAFT_NAME))
        return false;
    AUTO_CLOSE int fd = fs_create(state, DRAFT_NAME, stamp.group);
    return fd >= 0 && fs_write_at(fd, span_of(text), 0) && fs_sync(fd) &&
           renameat(state, DRAFT_NAME, state, NAME) == 0 && fs_sync(state);
}

void dossier_save(Dossier *dossier)
{
    g_autofree char *text = dossier->reachable ? describe(dossier) : NULL;
    if (text && !g_str_equal(text, dossier->on_disk) && store(dossier, text)) {
        g_free(dossier->on_disk);
        dossier->on_disk = g_steal_pointer(&text);
    }
}

static void follow(Episode *episode, Sign sign, const char *detail, unsigned audience)
{
    if (sign == SIGN_ANEW || (sign == SIGN_PRESENT && !episode->raised)) {
        /* For a channel that has not heard of the last recovery, the trouble just goes on. */
        unsigned unaware = episode->recovery_owed & ~episode->recovery_posted;
        unsigned to_tell = sign == SIGN_ANEW ? audience : audience & ~unaware;
        episode->beginning_owed |= to_tell;
        episode->beginning_posted &= ~to_tell;
        episode->recovery_owed = episode->recovery_posted = 0;
        episode->raised = true;
        g_free(episode->detail);
        episode->detail = g_strdup(detail);
    } else if (sign == SIGN_GONE && episode->raised) {
        episode->recovery_owed = audience;
        episode->raised = false;
    }
}

void dossier_update(Dossier *dossier, const Facts *facts, const AlertSettings *settings,
                    unsigned audience)
{
    dossier->reachable = conditions_can_see(facts);
    if (dossier->reachable && !dossier->on_disk)
        load(dossier);
    g_free(dossier->label);
    dossier->label = g_strdup(facts->label);

    g_autoptr(GString) detail = g_string_new(NULL);
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++) {
        Episode *episode = &dossier->episodes[condition];
        episode->beginning_owed &= audience;
        episode->recovery_owed &= audience;
        g_string_truncate(detail, 0);
        Sign sign = condition_judge(condition, facts, settings, &episode->trail, detail);
        if (settings->ignored & 1U << condition)
            episode->raised = false;
        else
            follow(episode, sign, detail->str, audience);
    }
}

void dossier_miss(Dossier *dossier, unsigned audience)
{
    if (!dossier->on_disk)
        follow(&dossier->episodes[CONDITION_SETUP_PROBLEM], SIGN_GONE, NULL, audience);
    dossier->reachable = false;
}

void dossier_post(Dossier *dossier, unsigned channel)
{
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++) {
        Episode *episode = &dossier->episodes[condition];
        episode->beginning_posted |= episode->beginning_owed & channel;
        episode->recovery_posted |= episode->recovery_owed & channel;
    }
}

void dossier_settle(Dossier *dossier, unsigned channel, bool arrived)
{
    unsigned heard = arrived ? channel : 0;
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++) {
        Episode *episode = &dossier->episodes[condition];
        episode->beginning_owed &= ~(episode->beginning_posted & heard);
        episode->recovery_owed &= ~(episode->recovery_posted & heard);
        episode->beginning_posted &= ~channel;
        episode->recovery_posted &= ~channel;
    }
}
