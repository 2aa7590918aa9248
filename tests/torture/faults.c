/*
 * A preload library that traces each call that changes a folder, and spoils those that it is told
 * to. faults.py sets its variables:
 *
 *   FAULTS_FOLDER  Calls outside this folder are left alone.
 *   FAULTS_TRACE   A file that gets a line for each call, such as "write sent/a.hl7", then a tab
 *                  and the action taken.
 *   FAULTS_RULES   Lines of "ACTION N PATTERN": act on the Nth call that the pattern matches.
 *   FAULTS_LIFTED  Once this file exists, nothing is spoiled.
 */
#include "unsynced.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* The value of a wrapper whose call has only two results: made, or not. */
#define SPOIL(action, call) (goes_ahead(action) ? after(action, call) : instead(action))

typedef enum {
    NONE,
    KILL_BEFORE,
    KILL_AFTER,
    KILL_HALFWAY,
    POWER_CUT, /* KILL_BEFORE, and all data that is not synced is lost */
    NO_SPACE,
    IO_ERROR,
    DISK_FULL, /* NO_SPACE, and from then on for all that needs room */
    DISK_DEAD, /* IO_ERROR, and from then on for everything */
    PRETEND,   /* this call and later matches report success; a sync also loses its data */
    NO_SYNC,   /* this sync and later matches report success, and leave their data unsynced */
    ACTION_COUNT,
} Action;

static const char *const action_names[ACTION_COUNT] = {
    "",         "kill-before", "kill-after", "kill-halfway", "power-cut", "no-space",
    "io-error", "disk-full",   "disk-dead",  "pretend",      "no-sync",
};

typedef struct {
    Action action;
    long calls_left;
    const char *pattern;
} Rule;

typedef struct {
    char text[PATH_MAX];
} Path;

enum {
    MOST_RULES = 4,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *folder;
static const char *lifted;
static int trace;
static Rule rules[MOST_RULES];
static Action disk_state;

static Rule parse_rule(char *line)
{
    Rule rule = {0};
    const char *name = strsep(&line, " ");
    for (Action action = NONE; action < ACTION_COUNT; action++)
        if (strcmp(name, action_names[action]) == 0)
            rule.action = action;
    if (!rule.action || !line)
        abort();
    rule.calls_left = strtol(line, &line, 10);
    rule.pattern = line + 1;
    return rule;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        abort();
    return value;
}

__attribute__((constructor)) static void read_orders(void)
{
    trace = open(variable("FAULTS_TRACE"), O_WRONLY | O_APPEND | O_CLOEXEC);
    static char lines[PATH_MAX];
    (void)snprintf(lines, sizeof lines, "%s", variable("FAULTS_RULES"));
    char *rest = lines;
    for (int i = 0; i < MOST_RULES && rest && *rest; i++)
        rules[i] = parse_rule(strsep(&rest, "\n"));
    lifted = variable("FAULTS_LIFTED");
    folder = variable("FAULTS_FOLDER");
}

/* The path of `fd`, or of `name` in it, from the folder on. Empty if it is elsewhere. */
static Path locate(int fd, const char *name)
{
    Path whole = {""}, path = {""};
    bool is_absolute = name && *name == '/';
    if (!folder ||
        (!is_absolute && readlink(link_to(fd).text, whole.text, sizeof whole.text - 1) < 0))
        return path;
    size_t length = strlen(whole.text);
    if (name)
        (void)snprintf(whole.text + length, sizeof whole.text - length, "/%s", name + is_absolute);
    if (strcmp(whole.text, folder) == 0)
        return (Path){"."};
    length = strlen(folder);
    if (strncmp(whole.text, folder, length) == 0 && whole.text[length] == '/')
        (void)snprintf(path.text, sizeof path.text, "%s", whole.text + length + 1);
    return path;
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

/* Markers are spared, or the problem could not be shown. */
static Action lasting_action(const char *call)
{
    bool frees_room = matches("unlink *", call) || matches("truncate *", call);
    if (!disk_state || matches("*[ /]smm-*", call) || (disk_state == DISK_FULL && frees_room))
        return NONE;
    return disk_state == DISK_FULL ? NO_SPACE : IO_ERROR;
}

static Action choose_action(const char *call)
{
    if (access(lifted, F_OK) == 0)
        return NONE;
    Action action = NONE;
    for (Rule *rule = rules; rule < rules + MOST_RULES && rule->action; rule++) {
        if (!matches(rule->pattern, call) || --rule->calls_left > 0)
            continue;
        if (rule->calls_left == 0 || rule->action == PRETEND || rule->action == NO_SYNC)
            action = rule->action;
    }
    if (action != DISK_FULL && action != DISK_DEAD)
        return action ? action : lasting_action(call);
    disk_state = action;
    return action == DISK_FULL ? NO_SPACE : IO_ERROR;
}

static void die(void)
{
    kill(getpid(), SIGKILL);
    abort();
}

/* Traces a call that is about to be made. `target` is the new name in a rename, or else "". */
static Action before(const char *verb, Path path, const char *target)
{
    if (!*path.text)
        return NONE;
    char call[3 * PATH_MAX];
    (void)snprintf(call, sizeof call, "%s %s%s%s", verb, path.text, *target ? " " : "", target);
    pthread_mutex_lock(&lock);
    Action action = choose_action(call);
    dprintf(trace, "%s\t%s\n", call, action_names[action]);
    if (action == POWER_CUT)
        unsynced_lose_for_good();
    if (action == KILL_BEFORE || action == POWER_CUT)
        die();
    pthread_mutex_unlock(&lock);
    return action;
}

static bool goes_ahead(Action action)
{
    return action == NONE || action == KILL_AFTER;
}

static int after(Action action, int result)
{
    if (action == KILL_AFTER)
        die();
    return result;
}

static int instead(Action action)
{
    if (action == KILL_HALFWAY)
        die();
    errno = action == NO_SPACE ? ENOSPC : EIO;
    return action == PRETEND ? 0 : -1;
}

/* A call that must fail, as its name is taken or missing, changes nothing and does not count. */
static bool exists(int parent, const char *name)
{
    return faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static int open_file(int parent, const char *name, int flags, va_list arguments)
{
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the caller has started it
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    bool creates = (flags & O_CREAT) && !exists(parent, name);
    Action action = creates ? before("create", locate(parent, name), "") : NONE;
    return SPOIL(action, REAL(openat64)(parent, name, flags, mode));
}

int openat64(int parent, const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_file(parent, name, flags, arguments);
    va_end(arguments);
    return fd;
}

/* SQLite goes by whole paths, here and in unlink(). */
int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_file(AT_FDCWD, path, flags, arguments);
    va_end(arguments);
    return fd;
}

int mkdirat(int parent, const char *name, mode_t mode)
{
    Action action = exists(parent, name) ? NONE : before("create", locate(parent, name), "");
    return SPOIL(action, REAL(mkdirat)(parent, name, mode));
}

int unlinkat(int parent, const char *name, int flags)
{
    Action action = exists(parent, name) ? before("unlink", locate(parent, name), "") : NONE;
    return SPOIL(action, REAL(unlinkat)(parent, name, flags));
}

int unlink(const char *path)
{
    return unlinkat(AT_FDCWD, path, 0);
}

int renameat2(int from_parent, const char *from, int to_parent, const char *to, unsigned flags)
{
    Path target = locate(to_parent, to);
    Action action =
        exists(from_parent, from) ? before("rename", locate(from_parent, from), target.text) : NONE;
    return SPOIL(action, REAL(renameat2)(from_parent, from, to_parent, to, flags));
}

int renameat(int from_parent, const char *from, int to_parent, const char *to)
{
    return renameat2(from_parent, from, to_parent, to, 0);
}

int ftruncate64(int fd, off64_t length)
{
    Action action = before("truncate", locate(fd, NULL), "");
    return SPOIL(action, REAL(ftruncate64)(fd, length));
}

int fchmod(int fd, mode_t mode)
{
    Action action = before("chmod", locate(fd, NULL), "");
    return SPOIL(action, REAL(fchmod)(fd, mode));
}

/* A disk that runs out of room takes a part first. */
ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset)
{
    Path path = locate(fd, NULL);
    Action action = before("write", path, "");
    if (action == PRETEND)
        return (ssize_t)length;
    if (action == IO_ERROR)
        return instead(action);
    ssize_t written = REAL(pwrite64)(fd, bytes, goes_ahead(action) ? length : length / 2, offset);
    /* Scenarios read the log to learn what smm made of a failure. A -shm file is mere memory. */
    if (written > 0 && *path.text && !matches("*smm.log.txt", path.text) &&
        !matches("*-shm", path.text))
        unsynced_add(fd, offset, (size_t)written);
    return SPOIL(action, (int)written);
}

static int spoil_sync(int (*real)(int), int fd, Reach reach)
{
    Action action = before(reach == REACH_DISK ? "syncfs" : "sync", locate(fd, NULL), "");
    if (action == NO_SYNC)
        return 0;
    if (!goes_ahead(action)) {
        unsynced_lose(fd, reach);
        return instead(action);
    }
    unsynced_keep(fd, reach);
    return after(action, real(fd));
}

int fsync(int fd)
{
    return spoil_sync(REAL(fsync), fd, REACH_FILE);
}

int fdatasync(int fd)
{
    return spoil_sync(REAL(fdatasync), fd, REACH_FILE);
}

int syncfs(int fd)
{
    return spoil_sync(REAL(syncfs), fd, REACH_DISK);
}
