#include "daemon/thread_probe.h"

#include "util/fs.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

ThreadProbe thread_probe_self(void)
{
    ThreadProbe probe = {.id = gettid()};
    pthread_getcpuclockid(pthread_self(), &probe.clock);
    return probe;
}

/* The line starts "ID (NAME) STATE"; see proc(5). */
static bool is_asleep(pid_t id)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/stat", id);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char line[64] = "";
    return fd >= 0 && read(fd, line, sizeof line - 1) > 0 && strstr(line, ") S ");
}

bool thread_probe_has_slept(ThreadProbe *probe)
{
    struct timespec before = probe->used;
    return clock_gettime(probe->clock, &probe->used) == 0 && probe->used.tv_sec == before.tv_sec &&
           probe->used.tv_nsec == before.tv_nsec && is_asleep(probe->id);
}
