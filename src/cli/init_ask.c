#include "cli/init_ask.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

enum {
    LONGEST_LINE = 4096, /* that a terminal takes */
};

static const int endings[] = {SIGINT, SIGQUIT, SIGTERM};
static struct termios usual;

Secret *ask(const char *question)
{
    (void)fprintf(stderr, "%s: ", question);
    char line[LONGEST_LINE];
    ssize_t length = read(STDIN_FILENO, line, sizeof line);
    bool whole = length > 0 && line[length - 1] == '\n';
    Secret *answer = whole ? g_strndup(line, (size_t)length - 1) : NULL;
    explicit_bzero(line, sizeof line);
    if (!whole)
        (void)fputc('\n', stderr);
    return answer;
}

static void restore_and_end(int number)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    (void)raise(number);
}

Secret *ask_unseen(const char *question)
{
    if (tcgetattr(STDIN_FILENO, &usual) != 0)
        return NULL;
    const struct sigaction restoring = {.sa_handler = restore_and_end, .sa_flags = SA_RESETHAND};
    struct sigaction before[G_N_ELEMENTS(endings)];
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        sigaction(endings[i], &restoring, &before[i]);

    struct termios quiet = usual;
    quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    Secret *answer = tcsetattr(STDIN_FILENO, TCSANOW, &quiet) == 0 ? ask(question) : NULL;

    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        sigaction(endings[i], &before[i], NULL);
    return answer;
}
