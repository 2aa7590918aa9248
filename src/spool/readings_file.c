/* A line with the digest of the rest; a line for each reading; an empty line. The file is written
 * in place, so that a crash leaves no other behind, and the digest shows a write that is not whole.
 */
#include "spool/readings_file.h"

#include "spool/notice.h"
#include "util/clock.h"
#include "util/fs.h"

#include <fcntl.h>
#include <inttypes.h>

#define NAME "readings"
#define LAST_DATE (INT64_C(250000000000) * SECOND) /* before the year 10000 */

enum {
    HEAD_SIZE = sizeof "01234567",
    TRIES = 3,
};

enum {
    TOPIC,
    SUBJECT,
    WHAT,
    KIND,
    VALUE,
    FIELDS
};

static unsigned digest_of(const char *lines)
{
    unsigned digest = g_str_hash(lines);
    return MAX(digest, 1);
}

static void append_line(GString *out, const Reading *reading)
{
    g_string_append_printf(out, "%s\t", reading->topic);
    text_append_printable(out, span_of(reading->subject));
    g_string_append_printf(out, "\t%s\t%d\t%" PRId64 "\n", reading->name, (int)reading->kind,
                           MAX(reading->value, 0));
}

unsigned readings_file_write(const Folder *folder, const GArray *list, unsigned *digest)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    unsigned left_out = 0;
    for (unsigned i = 0; i < list->len; i++) {
        size_t before = lines->len;
        append_line(lines, &g_array_index(list, Reading, i));
        if (HEAD_SIZE + lines->len >= READINGS_FILE_LIMIT) {
            g_string_truncate(lines, before);
            left_out++;
        }
    }
    unsigned new_digest = digest_of(lines->str);
    if (new_digest == *digest)
        return left_out;

    g_autofree char *text = g_strdup_printf("%08x\n%s\n", new_digest, lines->str);
    AUTO_CLOSE int state = notice_open_place(folder);
    AUTO_CLOSE int fd = fs_open_or_create(state, NAME, folder->group);
    *digest = fd >= 0 && fs_write_at(fd, span_of(text), 0) ? new_digest : 0;
    return left_out;
}

void readings_file_remove(const Folder *folder)
{
    AUTO_CLOSE int state = notice_open_place(folder);
    fs_remove(state, NAME);
}

static bool is_word(const char *text)
{
    return g_ascii_islower(*text) && !text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS "_")];
}

static void add_line(GArray *list, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, "\t", FIELDS);
    gint64 kind, value;
    if (g_strv_length(fields) != FIELDS || !is_word(fields[TOPIC]) || !is_word(fields[WHAT]) ||
        !g_ascii_string_to_signed(fields[KIND], 10, 0, READING_DURATION, &kind, NULL) ||
        !g_ascii_string_to_signed(fields[VALUE], 10, 0, INT64_MAX, &value, NULL))
        return;
    g_autofree char *subject = text_printable(fields[SUBJECT]);
    Reading reading = {g_intern_string(fields[TOPIC]), g_intern_string(subject),
                       g_intern_string(fields[WHAT]), (ReadingKind)kind,
                       kind == READING_TIME && value > LAST_DATE ? 0 : value};
    g_array_append_val(list, reading);
}

/* Returns the lines, which are in `text`, or NULL. */
static const char *read_lines(int fd, char *text)
{
    ssize_t length = fs_read_at(fd, text, READINGS_FILE_LIMIT, 0);
    text[MAX(length, 0)] = '\0';
    char *end = strstr(text, "\n\n");
    if (!end || end + 1 < text + HEAD_SIZE)
        return NULL;
    end[1] = '\0';
    return g_ascii_strtoull(text, NULL, 16) == digest_of(text + HEAD_SIZE) ? text + HEAD_SIZE
                                                                           : NULL;
}

GArray *readings_file_read(const Folder *folder)
{
    AUTO_CLOSE int state = notice_open_place(folder);
    AUTO_CLOSE int fd = fs_open(state, NAME, O_RDONLY);
    g_autofree char *text = g_malloc(READINGS_FILE_LIMIT + 1);
    const char *whole = NULL;
    for (int try = 0; fd >= 0 && !whole && try < TRIES; try++)
        whole = read_lines(fd, text);

    GArray *list = g_array_new(false, false, sizeof(Reading));
    g_auto(GStrv) lines = g_strsplit(whole ? whole : "", "\n", -1);
    for (char **line = lines; *line; line++)
        add_line(list, *line);
    return list;
}
