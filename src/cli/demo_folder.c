#include "cli/demo_folder.h"

#include "cli/demo_samples.h"
#include "config/settings.h"
#include "format/hl7.h"
#include "util/fs.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#define CERTIFICATE_NAME "registry.pem"

static bool make_empty(const char *path, GError **error)
{
    if (g_mkdir_with_parents(path, 0750) != 0)
        return fail_errno(error, "cannot make the folder %s", path);
    g_autoptr(GDir) listing = g_dir_open(path, 0, error);
    if (listing && g_dir_read_name(listing))
        return fail(error, "%s is not empty; give --keep a new or empty folder", path);
    return listing != NULL;
}

char *demo_folder_make(const char *path, GError **error)
{
    if (!path)
        return g_dir_make_tmp("smm-demo-XXXXXX", error);
    return make_empty(path, error) ? g_strdup(path) : NULL;
}

bool demo_folder_write(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0640, error);
}

bool demo_folder_configure(const char *folder, PracticeAccess access, const char *lines,
                           GError **error)
{
    g_autofree char *config = g_strdup_printf(
        "# Written by smm demo. This registry ran only as long as the demo did.\n"
        "%sType: SOAP\nURL: %s\nUser Id: %s\nPassword: %s\n"
        "Facility Id: MAPLE-CLINIC\nCA File: " CERTIFICATE_NAME "\nSettle Time: 0s\n",
        lines, access.url, access.user_id, access.password);
    g_autofree char *request = g_build_filename(folder, "request", NULL);
    return make_empty(request, error) &&
           demo_folder_write(folder, CERTIFICATE_NAME, access.certificate, error) &&
           demo_folder_write(folder, SETTINGS_NAME, config, error);
}

bool demo_folder_fill(const char *folder, PracticeAccess access, GError **error)
{
    if (!demo_folder_configure(folder, access, "Label: Practice registry\n", error))
        return false;
    g_autofree char *request = g_build_filename(folder, "request", NULL);
    for (size_t i = 0; demo_samples[i].name; i++) {
        if (!demo_folder_write(request, demo_samples[i].name, demo_samples[i].text, error))
            return false;
    }
    return true;
}

GPtrArray *demo_folder_list(const char *folder, const char *within, GError **error)
{
    g_autofree char *path = g_build_filename(folder, within, NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, error);
    if (!listing)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));) {
        if (name[0] != '.')
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, text_compare_pointed_to);
    return names;
}

GPtrArray *demo_folder_read(const char *folder, const char *within, const char *name,
                            GError **error)
{
    g_autofree char *path = g_build_filename(folder, within, name, NULL);
    AUTO_CLOSE int fd = fs_open(AT_FDCWD, path, O_RDONLY);
    if (fd < 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    ReadOptions options = {.charset = "UTF-8", .max_message_size = 64 * 1024, .file_name = name};
    g_autoptr(Reader) reader = formats[0]->open(fd, 0, &options);
    g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    for (Message *message; formats[0]->next(reader, &message, error);) {
        if (!message)
            return g_steal_pointer(&messages);
        g_ptr_array_add(messages, message);
    }
    return NULL;
}

GPtrArray *demo_folder_read_replies(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "response", name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;

    GPtrArray *replies = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    GString *reply = NULL;
    Span segment;
    for (Span rest = span_of(g_strdelimit(text, "\n", '\r')); hl7_next_segment(&rest, &segment);) {
        if (!reply || hl7_is_header(segment)) {
            reply = g_string_new(NULL);
            g_ptr_array_add(replies, message_new(formats[0], reply));
        }
        g_string_append_printf(reply, "%.*s\r", SPAN_ARGUMENTS(segment));
    }
    return replies;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

bool demo_folder_remove(const char *folder, GError **error)
{
    if (nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        return fail_errno(error, "cannot remove %s", folder);
    return true;
}
