#include "config/trust.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,
    ACCOUNT_BYTES = 4096,
    MODE_OF_OUTPUTS = 0660,
};

FdPath fd_path(int fd)
{
    FdPath path;
    g_snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static bool is_trusted_user(uid_t user)
{
    return user == 0 || user == geteuid();
}

static bool is_private_group(gid_t gid, uid_t uid)
{
    char user_text[ACCOUNT_BYTES];
    char group_text[ACCOUNT_BYTES];
    struct passwd user_entry;
    struct group group_entry;
    struct passwd *user = NULL;
    struct group *group = NULL;
    getpwuid_r(uid, &user_entry, user_text, sizeof user_text, &user);
    if (!user || user->pw_gid != gid)
        return false;
    getgrgid_r(gid, &group_entry, group_text, sizeof group_text, &group);
    if (!group || !g_str_equal(group->gr_name, user->pw_name))
        return false;
    for (char **member = group->gr_mem; *member; member++)
        if (!g_str_equal(*member, user->pw_name))
            return false;
    return true;
}

static bool others_can_write(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !is_trusted_user(status.st_uid) || status.st_mode & S_IWOTH)
        return true;
    if (!(status.st_mode & S_IWGRP))
        return false;
    /* With an access list, the group's bits stand for everyone on it. */
    if (getxattr(fd_path(fd).text, "system.posix_acl_access", NULL, 0) > 0)
        return true;
    return !is_private_group(status.st_gid, geteuid()) && !is_private_group(status.st_gid, 0);
}

bool trust_is_exposed(const char *folder, int fd)
{
    struct stat status;
    if (others_can_write(fd) || fstat(fd, &status) != 0)
        return true;
    /* smm's outputs belong to smm but hold others' words, and could be renamed into place. */
    AUTO_CLOSE int parent = open(folder, O_PATH | O_CLOEXEC);
    return (status.st_mode & ACCESSPERMS) == MODE_OF_OUTPUTS && others_can_write(parent);
}

/* A path is followed a name at a time, each held open, so that no swap can fool the checks. */
typedef struct {
    int at;
    GString *rest;
    unsigned links;
    bool steered; /* by a symlink that others made */
} Walk;

static void walk_clear(Walk *walk)
{
    fs_close(&walk->at);
    string_free(walk->rest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static bool follow_link(Walk *walk, int link, GError **error)
{
    char target[PATH_MAX];
    errno = ELOOP;
    ssize_t length = ++walk->links > MOST_LINKS ? -1 : readlinkat(link, "", target, sizeof target);
    if (length < 0)
        return fail_errno(error, "cannot be opened");
    g_string_prepend_c(walk->rest, '/');
    g_string_prepend_len(walk->rest, target, length);
    return true;
}

/* The next name; "/" at the start of an absolute path. */
static char *take_name(GString *rest)
{
    size_t length = MAX(strcspn(rest->str, "/"), 1);
    char *name = g_strndup(rest->str, length);
    g_string_erase(rest, 0, (gssize)(length + strspn(rest->str + length, "/")));
    return name;
}

static bool step(Walk *walk, GError **error)
{
    g_autofree char *name = take_name(walk->rest);
    AUTO_CLOSE int next = openat(walk->at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (next < 0 && errno == ENOENT)
        return fail_with_code(error, ENOENT,
                              "cannot be opened: No such file or directory; put it in the "
                              "connection's folder, or correct the path");
    if (next < 0 || fstat(next, &status) != 0)
        return fail_errno(error, "cannot be opened");
    if (!S_ISDIR(status.st_mode) && status.st_nlink > 1 && others_can_write(walk->at))
        return fail(error, "is a hard link in a folder that other users can write, so it could be "
                           "anybody's file; replace it with a copy");
    if (S_ISLNK(status.st_mode)) {
        walk->steered |= !is_trusted_user(status.st_uid);
        return follow_link(walk, next, error);
    }
    fs_close(&walk->at);
    walk->at = g_steal_fd(&next);
    return true;
}

static bool walk_to_file(Walk *walk, GError **error)
{
    if (walk->rest->len >= PATH_MAX)
        return fail(error, "is too long for a path");
    while (walk->rest->len > 0)
        if (!step(walk, error))
            return false;
    struct stat status;
    if (fstat(walk->at, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(error, "is not a regular file");
    return true;
}

static bool is_inside(int folder, int fd)
{
    g_autofree char *outer = g_file_read_link(fd_path(folder).text, NULL);
    g_autofree char *inner = g_file_read_link(fd_path(fd).text, NULL);
    if (!outer || !inner || !g_str_has_prefix(inner, outer))
        return false;
    char next = inner[strlen(outer)];
    return next == '/' || next == '\0';
}

static bool check_place(Trust trust, int folder, const Walk *walk, GError **error)
{
    if ((!trust.confined && !walk->steered) || is_inside(folder, walk->at))
        return true;
    if (trust.confined)
        return fail_with_code(
            error, EXDEV,
            "is outside the connection's folder, and other users can change this "
            "config; move the file into the folder, or give the config to root or "
            "smm's user with mode 0640");
    return fail(error, "leads outside the connection's folder by another user's symlink; put the "
                       "file itself there, or make the link as root or smm's user");
}

int trust_locate(Trust trust, const char *path, GError **error)
{
    AUTO_CLOSE int folder = open(trust.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int start = folder < 0 ? -1 : fcntl(folder, F_DUPFD_CLOEXEC, 0);
    if (start < 0) {
        fail_errno(error, "cannot be opened");
        return -1;
    }
    g_auto(Walk) walk = {.at = start, .rest = g_string_new(path)};
    g_autoptr(GError) trouble = NULL;
    bool found = walk_to_file(&walk, &trouble);
    /* First, so that nobody learns what exists in a place that is closed to them. */
    if (!check_place(trust, folder, &walk, error))
        return -1;
    if (!found) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return -1;
    }
    return g_steal_fd(&walk.at);
}
