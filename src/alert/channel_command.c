/* The shell gets the command exactly as smm.ini has it. The alert reaches it only as data. */
#include "alert/channel.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK_INTERVAL (20 * MILLISECOND)

/* In a process group of its own, and with none of smm's files or signal settings. */
static bool start(Dispatch dispatch, int input, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&files, dispatch.settings->folder);

    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);

    g_auto(GStrv) variables = g_get_environ();
    variables = g_environ_setenv(variables, "SMM_SUBJECT", dispatch.letter->subject->str, true);
    variables = g_environ_setenv(variables, "SMM_TEXT", dispatch.letter->text->str, true);
    const char *const words[] = {"sh", "-c", dispatch.settings->command, NULL};
    int code = posix_spawn(child, "/bin/sh", &files, &attributes, (char *const *)words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    errno = code;
    return code == 0;
}

static bool await(Dispatch dispatch, pid_t child, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + dispatch.settings->timeout;
    int status;
    pid_t ended;
    while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
        if (g_get_monotonic_time() > deadline ||
            (dispatch.cancelled && atomic_load(dispatch.cancelled))) {
            kill(-child, SIGKILL);
            waitpid(child, NULL, 0);
            return fail(error, "it did not end in time and was killed; check it, or raise timeout");
        }
        g_usleep(CHECK_INTERVAL);
    }
    if (ended < 0)
        return fail_errno(error, "cannot learn how it ended");
    if (WIFSIGNALED(status))
        return fail(error, "it was ended by signal %d; try it by hand", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           fail(error, "it exited with status %d; try it by hand", WEXITSTATUS(status));
}

static bool run_command(Dispatch dispatch, GError **error)
{
    AUTO_CLOSE int input = memfd_create("alert", MFD_CLOEXEC);
    pid_t child;
    if (input < 0 || !fs_write_at(input, span_of_string(dispatch.letter->json), 0) ||
        !start(dispatch, input, &child))
        return fail_errno(error, "cannot start /bin/sh");
    return await(dispatch, child, error);
}

static bool is_set(const AlertSettings *settings)
{
    return settings->command != NULL;
}

const Channel command_channel = {"command", is_set, run_command};
