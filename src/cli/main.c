#include "config.h"

#include "cli/commands.h"
#include "config/words.h"
#include "daemon/supervisor.h"
#include "util/log.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *operands;
    const char *summary;
} Command;

static const Command commands[] = {
    {"init", command_init, "FOLDER", "Make a connection folder."},
    {"check", command_check, "[ROOT...]", "Find the faults of every connection under the roots."},
    {"run", command_run, "[ROOT...]", "Send the files of every connection under the roots."},
    {"status", command_status, "[ROOT...]", "Show how every connection under the roots stands."},
    {"retry", command_retry, "FOLDER", "Try to send now."},
    {"sync", command_sync, "FOLDER", "Fetch from a connection's source now."},
    {"pause", command_pause, "FOLDER", "Stop sending for one connection."},
    {"resume", command_resume, "FOLDER", "End a pause."},
    {"skip", command_skip, "FOLDER", "Set the first waiting message aside as rejected."},
    {"resend", command_resend, "FILE", "Queue a rejected file again."},
    {"preview", command_preview, "FOLDER FILE", "Print what a connection would send for a file."},
    {"find", command_find, "TEXT [ROOT...]", "Say what became of a message."},
    {"rejects", command_rejects, "[ROOT...]", "Count rejections and warnings by their cause."},
    {"demo", command_demo, "", "Send sample files to a built-in practice registry."},
};

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(commands[i].name, name))
            return &commands[i];
    return NULL;
}

static const char *command_name(size_t index)
{
    return index < G_N_ELEMENTS(commands) ? commands[index].name : NULL;
}

static int refuse_command(const char *typed)
{
    const char *nearest = typed[0] == '-' ? NULL : words_nearest(command_name, span_of(typed));
    if (nearest)
        log_to_stderr("'%s' is not a command; the nearest is '%s'; see 'smm --help'", typed,
                      nearest);
    else
        log_to_stderr("'%s' is not a command; see 'smm --help'", typed);
    return EX_USAGE;
}

static void print_usage(FILE *out)
{
    (void)fputs("Usage: smm COMMAND [OPTION...]\n\n"
                "smm moves messages from folders to their destination.\n\nCommands:\n",
                out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].summary);
    (void)fputs("\n'smm COMMAND --help' describes a command; 'smm --version' gives the version.\n",
                out);
}

/* GLib would convert its help for the C locale, and print question marks. */
static void print_as_is(const char *text)
{
    (void)fputs(text, stdout);
}

bool command_print(const GString *text)
{
    if (fputs(text->str, stdout) >= 0 && fflush(stdout) == 0)
        return true;
    int cause = errno;
    if (cause != EPIPE)
        log_to_stderr("cannot write the answer: %s", g_strerror(cause));
    errno = cause;
    return false;
}

int command_misused(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *mistake = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_to_stderr("%s; see 'smm %s --help'", mistake, command);
    return EX_USAGE;
}

int command_fail(int status, const GError *error)
{
    (void)fflush(stdout);
    log_to_stderr("%s", error->message);
    return status;
}

void command_complain_of_each(const GPtrArray *sentences)
{
    for (unsigned i = 0; i < sentences->len; i++)
        log_to_stderr("%s", (const char *)sentences->pdata[i]);
}

/* GLib leaves "--" in place when an operand after it starts with a dash. */
static void drop_separator(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (g_str_equal(argv[i], "--")) {
            memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i - 1) * sizeof *argv);
            argv[--*argc] = NULL;
            return;
        }
    }
}

bool command_parse(int *argc, char ***argv, const GOptionEntry *options, const char *details)
{
    const Command *command = find_command((*argv)[0]);
    g_autofree char *program = g_strconcat("smm ", command->name, NULL);
    g_set_prgname(program);
    g_set_print_handler(print_as_is);

    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, details);
    g_option_context_add_main_entries(context, options, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        command_misused(command->name, "%s", error->message);
        return false;
    }
    drop_separator(argc, *argv);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EX_USAGE;
    }
    if (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }

    const Command *command = find_command(argv[1]);
    if (!command)
        return refuse_command(argv[1]);
    supervisor_init();
    return command->run(argc - 1, argv + 1);
}
