#include "report/strays.h"

#include "format/format.h"
#include "spool/folder.h"
#include "spool/names.h"
#include "util/fs.h"

static bool is_named_like_messages(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && g_ascii_strcasecmp(ending, formats[0]->ending) == 0 && !name_is_ignored(name);
}

static bool is_named_like_requests(const char *name)
{
    return g_ascii_strcasecmp(name, "request") == 0 || g_ascii_strcasecmp(name, "requests") == 0;
}

/* A share that ignores letter case lists the real one under any spelling. */
static bool is_in_use(int folder, const char *name)
{
    Stamp one, used;
    return stamp_at(folder, name, &one) &&
           stamp_at(folder, folder_name_of(folder, PLACE_REQUEST), &used) &&
           one.inode == used.inode;
}

static bool has_files(int folder, const char *name)
{
    AUTO_CLOSE int inner = fs_open_folder(folder, name);
    g_autoptr(DIR) listing = inner < 0 ? NULL : fs_list(inner);
    for (const struct dirent *entry; listing && (entry = fs_next_entry(listing));)
        if (!name_is_ignored(entry->d_name))
            return true;
    return false;
}

void strays_visit(int folder, StrayVisitor *visit, void *context)
{
    g_autoptr(DIR) listing = fs_list(folder);
    for (const struct dirent *entry; listing && (entry = fs_next_entry(listing));) {
        const char *name = entry->d_name;
        bool is_file = is_named_like_messages(name);
        if (!is_file && (g_str_equal(name, "request") || !is_named_like_requests(name) ||
                         is_in_use(folder, name) || !has_files(folder, name)))
            continue;
        g_autofree char *reason =
            g_strdup_printf(is_file ? "here it is never sent; move it into %s/"
                                    : "the files here are never sent; move them into %s/",
                            folder_name_of(folder, PLACE_REQUEST));
        visit(context, name, reason);
    }
}
