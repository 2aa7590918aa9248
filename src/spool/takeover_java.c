#include "spool/takeover_java.h"

#include "format/hl7.h"
#include "format/input.h"
#include "util/fs.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    LARGEST_CONFIG = 1024 * 1024,
    MSH_TYPE = 9,
    RXA_NOTES = 9,
    RXA_LOCATION = 11,
    LOCATION_FACILITY = 4,
};

typedef enum {
    KEY_LABEL,
    KEY_TYPE,
    KEY_PURPOSE,
    KEY_FACILITY,
    KEY_COUNT
} BlockKey;

static const char *const prefixes[KEY_COUNT] = {
    [KEY_LABEL] = "Label:",
    [KEY_TYPE] = "Type:",
    [KEY_PURPOSE] = "Purpose:",
    [KEY_FACILITY] = "RXA Filter Facility Id:",
};

static GStrv lines_of(Span bytes)
{
    g_autofree char *text = g_utf8_make_valid(bytes.data, (gssize)bytes.length);
    GStrv lines = g_strsplit_set(text, "\r\n", 0);
    for (char **line = lines; *line; line++) {
        g_autofree char *whole = *line;
        *line = span_dup(span_trim(span_of(whole)));
    }
    return lines;
}

static void end_block(const Span *values, GHashTable *purposes, GPtrArray *facilities)
{
    if (values[KEY_LABEL].length == 0 || values[KEY_TYPE].length == 0)
        return;
    g_autofree char *facility = span_dup(values[KEY_FACILITY]);
    if (facilities->len > 0) {
        bool for_testing =
            values[KEY_PURPOSE].length && g_hash_table_add(purposes, span_dup(values[KEY_PURPOSE]));
        if (for_testing || !*facility || !*(const char *)facilities->pdata[0])
            return;
    }
    g_ptr_array_add(facilities, (char *)g_intern_string(facility));
}

GPtrArray *java_read_facilities(const Folder *folder)
{
    AUTO_CLOSE int fd = openat(folder->fd, "smm.config.txt", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autofree char *text = g_malloc(LARGEST_CONFIG);
    ssize_t length = fd < 0 ? -1 : fs_read_at(fd, text, LARGEST_CONFIG, 0);
    if (length < 0)
        return NULL;

    GPtrArray *facilities = g_ptr_array_new();
    g_autoptr(GHashTable) purposes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = lines_of((Span){text, (size_t)length});
    Span values[KEY_COUNT] = {0};
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "Connection")) {
            end_block(values, purposes, facilities);
            memset(values, 0, sizeof values);
        }
        for (int key = 0; key < KEY_COUNT; key++)
            if (g_str_has_prefix(*line, prefixes[key]))
                values[key] = span_trim(span_of(*line + strlen(prefixes[key])));
    }
    end_block(values, purposes, facilities);
    return facilities;
}

/* NULL unless the line is an administered dose. The Java knows no delimiters but | and ^. */
static char *facility_of_dose(const char *line)
{
    Hl7Delimiters delimiters = HL7_USUAL_DELIMITERS;
    delimiters.repeat = HL7_NO_DELIMITER;
    Span notes = hl7_field(span_of(line), delimiters, RXA_NOTES);
    if (!g_str_has_prefix(line, "RXA") || !span_is(hl7_component(notes, delimiters, 1), "00"))
        return NULL;
    g_autofree char *location = span_dup(hl7_field(span_of(line), delimiters, RXA_LOCATION));
    g_auto(GStrv) parts = g_strsplit(location, "^", 0);
    return g_strdup(g_strv_length(parts) >= LOCATION_FACILITY ? parts[LOCATION_FACILITY - 1]
                                                              : location);
}

/* `lines` go up to the next MSH. */
static bool is_for(char **lines, const char *facility)
{
    bool found = !*facility;
    for (; !found && *lines && !g_str_has_prefix(*lines, "MSH"); lines++) {
        g_autofree char *given_at = facility_of_dose(*lines);
        found = g_strcmp0(given_at, facility) == 0;
    }
    return found;
}

void java_list_recipients(const Message *message, const GPtrArray *facilities,
                          GPtrArray *recipients)
{
    g_auto(GStrv) lines = lines_of(span_of_string(message->text));
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "MSH") ||
            span_starts_with(hl7_field(span_of(*line), HL7_USUAL_DELIMITERS, MSH_TYPE), "ACK"))
            continue;
        for (unsigned i = 0; i < facilities->len; i++)
            if (is_for(line + 1, facilities->pdata[i]))
                g_ptr_array_add(recipients, facilities->pdata[i]);
    }
}

bool java_saw_start(int fd, const Message *message)
{
    for (uint64_t offset = cursor_at(message->start).offset; offset > 0; offset--) {
        char before;
        if (fs_read_at(fd, &before, 1, offset - 1) != 1 || (unsigned char)before > ' ')
            return false;
        if (before == '\r' || before == '\n')
            break;
    }
    return true;
}

bool java_overlooked_a_dose(const Message *message, const char *facility)
{
    g_auto(GStrv) lines = lines_of(span_of_string(message->text));
    for (char **line = lines; *line; line++) {
        g_autofree char *given_at = facility_of_dose(*line);
        if (given_at && g_ascii_strcasecmp(given_at, facility) == 0 &&
            !g_str_equal(given_at, facility))
            return true;
    }
    return false;
}

typedef struct {
    int fd;
    uint64_t offset;
    ssize_t length; /* negative after a failure */
    ssize_t next;
    char buffer[BUFSIZ];
} Bytes;

/* What the Java could not decode, it wrote as a question mark or U+FFFD. */
static int next_lasting_byte(Bytes *bytes)
{
    for (;;) {
        if (bytes->next == bytes->length) {
            bytes->offset += (uint64_t)bytes->length;
            bytes->length = fs_read_at(bytes->fd, bytes->buffer, BUFSIZ, bytes->offset);
            bytes->next = 0;
        }
        if (bytes->length <= 0)
            return EOF;
        char byte = bytes->buffer[bytes->next++];
        if (g_ascii_isgraph(byte) && byte != '?')
            return byte;
    }
}

static bool header_follows(int first, Bytes *rest)
{
    char head[HL7_NAME_LENGTH + 1] = {(char)first};
    for (size_t i = 1; i < sizeof head; i++)
        head[i] = (char)next_lasting_byte(rest);
    return hl7_is_header((Span){head, sizeof head});
}

bool java_compare_backup(int backup, int request, Comparison *result)
{
    Bytes kept = {.fd = backup}, found = {.fd = request};
    int old, new;
    do {
        old = next_lasting_byte(&kept);
        new = next_lasting_byte(&found);
    } while (old == new &&old != EOF);
    result->likeness = old == new   ? LIKENESS_SAME
                       : old == EOF ? LIKENESS_EXTENDED
                                    : LIKENESS_DIFFERENT;
    if (old == EOF && kept.offset == 0)
        result->likeness = LIKENESS_NO_BACKUP;
    result->adds_messages = result->likeness == LIKENESS_EXTENDED && header_follows(new, &found);
    return kept.length >= 0 && found.length >= 0;
}
