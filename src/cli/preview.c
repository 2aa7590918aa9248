#include "cli/commands.h"
#include "cli/preview_diff.h"
#include "format/charset.h"
#include "format/hl7_format.h"
#include "queue/feed.h"
#include "spool/names.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

static const char details[] =
    "FOLDER is a connection; FILE may lie anywhere. Nothing is sent, and no file is changed.\n"
    "Messages are printed in UTF-8, with *** for the password. The heading of each names the\n"
    "folders that Routes would give it to, or says why it would be rejected.\n"
    "\n"
    "Exit status:\n"
    "   0  every message would be sent\n"
    "   1  a message would be rejected, or the file would be held\n"
    "  64  a mistake in the command line\n"
    "  66  the file cannot be read\n"
    "  74  the output cannot be written\n"
    "  78  a faulty config\n";

typedef struct {
    const Settings *settings;
    const char *file_name;
    bool as_diff;
    bool on_terminal;
    uint64_t ordinal;
    int status;
} Preview;

/* A terminal obeys control characters, and a file may hold any. */
static void print_escaped(const char *prefix, Span text)
{
    g_autoptr(GString) line = g_string_new(prefix);
    text_append_printable(line, text);
    (void)puts(line->str);
}

static void print_exactly(const char *prefix, Span text)
{
    (void)fputs(prefix, stdout);
    (void)fwrite(text.data, 1, text.length, stdout);
    (void)putchar('\n');
}

static void describe_way(const Copy *copy, GString *heading)
{
    const GPtrArray *targets = copy->targets;
    if (!targets)
        g_string_append_printf(heading, " to %s", copy->destination->label);
    else if (targets->len == 0)
        g_string_append(heading, " would be dropped");
    for (unsigned i = 0; targets && i < targets->len; i++)
        g_string_append_printf(heading, "%s%s", i ? ", " : " to ",
                               ((const Target *)targets->pdata[i])->name);
    if (copy->outgoing && copy->outgoing->format != copy->part->format)
        g_string_append_printf(heading, " as %s", copy->outgoing->format->name);
}

static void print_heading(const Preview *preview, const Copy *copy, const char *remark)
{
    const char *control_id = copy->part->control_id;
    g_autoptr(GString) heading = g_string_new(NULL);
    g_string_printf(heading, "Message %" PRIu64, preview->ordinal);
    if (*control_id)
        g_string_append_printf(heading, " (%s)", control_id);
    if (copy->part->fault)
        g_string_append_printf(heading, " would be rejected: %s", copy->part->fault);
    else
        describe_way(copy, heading);
    if (copy->part->detail)
        g_string_append_printf(heading, BEFORE_DETAIL "%s", copy->part->detail);
    g_string_append(heading, remark);
    print_escaped("--- ", span_of_string(heading));
}

static GString *in_utf8(const GString *text, const char *charset)
{
    GString *decoded = g_string_new_len(text->str, (gssize)text->len);
    if (charset)
        charset_decode(charset, span_of_string(text), SIZE_MAX, decoded);
    return decoded;
}

/* As lines that each end in CR, as HL7's segments do. */
static GString *in_lines(const Message *message, const GString *text)
{
    GString *lines = in_utf8(text, message->charset);
    if (message->format == &hl7_format)
        return lines;
    size_t kept = 0;
    for (size_t i = 0; i < lines->len; i++)
        if (lines->str[i] != '\r' || lines->str[i + 1] != '\n')
            lines->str[kept++] = (char)(lines->str[i] == '\n' ? '\r' : lines->str[i]);
    return g_string_truncate(lines, kept);
}

static void print_copy(const Preview *preview, const Copy *copy)
{
    const Message *sent = copy->outgoing ? copy->outgoing : copy->part;
    g_autoptr(GString) after = in_lines(sent, copy->shown ? copy->shown : sent->text);
    ShowChange print_line = preview->on_terminal ? print_escaped : print_exactly;
    if (preview->as_diff) {
        g_autoptr(GString) before = in_lines(copy->part, copy->part->text);
        print_heading(preview, copy, g_string_equal(before, after) ? ": no change" : "");
        diff_segments(span_of_string(before), span_of_string(after), print_line);
        return;
    }
    print_heading(preview, copy, "");
    for (size_t at = 0; at < after->len;) {
        const char *end = memchr(after->str + at, '\r', after->len - at);
        Span line = {after->str + at, end ? (size_t)(end - after->str) - at : after->len - at};
        print_line("", line);
        at += line.length + 1;
    }
}

static void print_message(Preview *preview, Message *message)
{
    g_autoptr(GArray) copies = g_array_new(false, false, sizeof(Copy));
    plan_copies(&preview->settings->treatment, preview->settings->destinations, message,
                preview->file_name, copies);
    preview->ordinal++;
    for (unsigned i = 0; i < copies->len; i++) {
        Copy *copy = &g_array_index(copies, Copy, i);
        if (preview->ordinal > 1 || i > 0)
            (void)putchar('\n');
        if (copy->part->fault) {
            print_heading(preview, copy, "");
            preview->status = EXIT_FAILURE;
        } else {
            print_copy(preview, copy);
        }
        copy_clear(copy);
    }
}

static void say_held(Preview *preview, const char *reason)
{
    log_to_stderr("%s would be held: %s", preview->file_name, reason);
    preview->status = EXIT_FAILURE;
}

/* What is held for these reasons is still worth seeing: a rejected file, above all. */
static void judge_outside(Preview *preview, const char *path, int fd)
{
    if (name_is_ignored(preview->file_name) || name_is_temporary(preview->file_name))
        say_held(preview, "smm sends no file with such a name; this is what it gives once renamed");
    else if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        say_held(preview, "it is a symlink; this is what the file itself gives");
    else if (fs_is_local(fd) && fs_find_writer(fd) == WRITER_PRESENT)
        say_held(preview, "a program has it open for writing; this is what it gives so far");
}

static bool print_file(Preview *preview, const char *path, GError **error)
{
    g_autofree char *real_path = realpath(path, NULL);
    if (real_path && !g_file_test(real_path, G_FILE_TEST_IS_REGULAR))
        return fail(error, "%s is not a regular file", path);
    AUTO_CLOSE int fd = real_path ? fs_open(AT_FDCWD, real_path, O_RDONLY) : -1;
    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);

    const Format *format = preview->settings->format;
    ReadOptions options = read_options_of(preview->settings);
    g_autoptr(GError) why = NULL;
    if (format->survey(fd, &options, &why) == SURVEY_UNREADABLE)
        return fail(error, "%s: %s", path, why->message);
    if (why) {
        say_held(preview, why->message);
        return true;
    }
    judge_outside(preview, path, fd);

    g_autoptr(Reader) reader = format->open(fd, 0, &options);
    for (Message *message; format->next(reader, &message, error); print_message(preview, message))
        if (!message)
            return true;
    return false;
}

int command_preview(int argc, char **argv)
{
    gboolean as_diff = false;
    const GOptionEntry options[] = {
        {"diff", 0, 0, G_OPTION_ARG_NONE, &as_diff, "Print only the lines that change", NULL},
        {0},
    };
    if (!command_parse(&argc, &argv, options, details))
        return EX_USAGE;
    if (argc != 3 || !*argv[1] || !*argv[2])
        return command_misused(argv[0], "name a connection's folder, and one file");

    g_autofree char *folder = realpath(argv[1], NULL);
    if (!folder) {
        log_to_stderr("cannot open the folder %s: %s", argv[1], g_strerror(errno));
        return EX_CONFIG;
    }
    g_autoptr(Settings) settings = settings_load(folder);
    command_complain_of_each(settings->faults);
    command_complain_of_each(settings->warnings);
    if (settings->faults->len)
        return EX_CONFIG;

    g_autofree char *file_name = g_path_get_basename(argv[2]);
    Preview preview = {settings, file_name, as_diff, isatty(STDOUT_FILENO), 0, EXIT_SUCCESS};
    g_autoptr(GError) error = NULL;
    if (!print_file(&preview, argv[2], &error))
        return command_fail(EX_NOINPUT, error);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return preview.status;
    if (errno != EPIPE)
        log_to_stderr("cannot write the preview: %s", g_strerror(errno));
    return EX_IOERR;
}
