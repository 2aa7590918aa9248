/* Runs a command, prints its seconds and its peak RSS in KiB, and exits as it did.
 *
 * A child's peak includes what it had before exec, so a large parent such as Python cannot take
 * this figure itself. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(EXIT_FAILURE, "usage: stopwatch COMMAND [ARGUMENT...]");

    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    pid_t child = fork();
    if (child == 0) {
        execv(argv[1], argv + 1);
        err(127, "%s", argv[1]);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        err(127, "%s", argv[1]);
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);

    printf("%.6f %ld\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9,
           usage.ru_maxrss);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
