/* Fetches a hit's message and reply, from files that may since have been collected or replaced. */
#include "format/charset.h"
#include "report/hit.h"
#include "util/clock.h"
#include "util/fs.h"

#include <fcntl.h>
#include <zlib.h>

#define REPLACEMENT "\xEF\xBF\xBD"
#define MOST_SHOWN ((size_t)1024 * 1024)

/* The history drops fractions of a second, and a file server has a clock of its own. */
#define CLOCK_SLACK (2 * SECOND)

/* The history spells each byte of a name that is not printable UTF-8 as \xNN. */
static char *restore_bytes(const char *name)
{
    GString *bytes = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (g_str_has_prefix(at, "\\x") && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3])) {
            g_string_append_c(
                bytes, (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3])));
            at += 3;
        } else {
            g_string_append_c(bytes, *at);
        }
    }
    return g_string_free(bytes, false);
}

static int open_file(const Hit *hit, Folder *folder, Place place)
{
    if (!folder_open_place(folder, place, NULL))
        return -1;
    const char *exact = hit->whereabouts->name;
    g_autofree char *name = exact ? g_strdup(exact) : restore_bytes(hit->file);
    return strchr(name, '/') ? -1 : fs_open(folder->places[place], name, O_RDONLY);
}

static char *as_utf8(Span bytes, const char *charset)
{
    g_autoptr(GString) decoded = g_string_new(NULL);
    if (charset && charset_decode(charset, bytes, MOST_SHOWN, decoded) == bytes.length)
        bytes = span_of_string(decoded);
    return g_utf8_make_valid(bytes.data, (gssize)bytes.length);
}

static char *read_extent(const Hit *hit, Folder *folder, Place place, Extent extent,
                         const char *charset)
{
    AUTO_CLOSE int fd = extent.length > 0 ? open_file(hit, folder, place) : -1;
    if (fd < 0)
        return NULL;
    g_autofree char *buffer = g_malloc(MIN(extent.length, MOST_SHOWN));
    g_autofree char *text = NULL;
    uLong checksum = 0;
    for (uint64_t done = 0; done < extent.length; done += MOST_SHOWN) {
        size_t length = MIN(extent.length - done, MOST_SHOWN);
        if (fs_read_at(fd, buffer, length, extent.offset + done) != (ssize_t)length)
            return NULL;
        checksum = crc32_z(checksum, (const Bytef *)buffer, length);
        if (!text)
            text = as_utf8((Span){buffer, length}, charset);
    }
    return checksum == extent.checksum ? g_steal_pointer(&text) : NULL;
}

static bool look_alike(const char *label, const char *in_history)
{
    g_autofree char *first = text_printable(label);
    g_autofree char *second = text_printable(in_history);
    return g_str_equal(first, second);
}

/* A backup is whole before any outcome, so a later one has only taken over the name. The other
 * outputs grow after an outcome; their checksums tell. */
static bool is_later_than(int fd, const Hit *hit)
{
    Stamp stamp;
    return hit->bookmark &&
           (!stamp_fd(fd, &stamp) || stamp.modified / 1000 > hit->time + CLOCK_SLACK);
}

static const Format *format_of(const Settings *settings)
{
    return settings->format ? settings->format : formats[0];
}

static char *read_original(const Hit *hit, Folder *folder, const Settings *settings)
{
    const Whereabouts *where = hit->whereabouts;
    AUTO_CLOSE int fd = where->is_known ? open_file(hit, folder, where->place) : -1;
    if (fd < 0 || is_later_than(fd, hit))
        return NULL;
    ReadOptions options = {
        .charset = where->charset, .max_message_size = MOST_SHOWN, .file_name = hit->file};
    g_autoptr(Reader) reader = format_of(settings)->open(fd, where->position, &options);
    g_autoptr(Message) message = NULL;
    if (!reader->format->next(reader, &message, NULL) || !message)
        return NULL;
    plan_labels(&settings->treatment, message);
    if (!look_alike(message->control_id, hit->control_id) ||
        !look_alike(message->ordering_key, hit->patient))
        return NULL;
    return as_utf8(span_of_string(message->text), message->charset);
}

char *hit_read_message(const Hit *hit, Folder *folder, const Settings *settings, bool *is_original)
{
    const Whereabouts *where = hit->whereabouts;
    char *sent = read_extent(hit, folder, PLACE_SENT, where->sent, where->charset);
    *is_original = !sent;
    return sent ? sent : read_original(hit, folder, settings);
}

/* as_utf8() has marked each NUL and stray byte. The last may be of a letter that was cut off. */
static bool is_binary(const char *message, const Format *format)
{
    const char *mark = format_is_text(format) ? NULL : strstr(message, REPLACEMENT);
    return mark && (size_t)(mark - message) + strlen(REPLACEMENT) < MOST_SHOWN;
}

static const char *why_no_reply(const Hit *hit)
{
    if (hit->is_handed_over)
        return "its outcome has not come home yet";
    if (hit->fate == FATE_WAITING)
        return "it has not been answered yet";
    if (!hit->bookmark)
        return "it has not been filed yet";
    if (hit->onward_count > 0)
        return "a route gives none";
    if (hit->whereabouts->reply.length > 0)
        return "its file in response/ is gone, changed or unreadable";
    return hit->whereabouts->sent.length > 0 ? "no acknowledgement came"
                                             : "the message was never sent";
}

Transcript *trace_read(const Hit *hit)
{
    Transcript *transcript = g_new0(Transcript, 1);
    if (!hit->whereabouts->is_known) {
        transcript->no_message = transcript->no_reply = "there is no record of where it is";
        return transcript;
    }
    g_autoptr(Settings) settings = settings_load(hit->connection);
    Folder folder;
    if (chronicle_open(&folder, hit->connection, NULL)) {
        transcript->message = hit_read_message(hit, &folder, settings, &transcript->is_original);
        transcript->reply =
            read_extent(hit, &folder, PLACE_RESPONSE, hit->whereabouts->reply, NULL);
    }
    folder_close(&folder);
    if (!transcript->message) {
        transcript->no_message = "the files that held it are gone, changed or unreadable";
    } else if (is_binary(transcript->message, format_of(settings))) {
        g_clear_pointer(&transcript->message, g_free);
        transcript->no_message = "it is not text; open the file itself";
    }
    if (!transcript->reply)
        transcript->no_reply = why_no_reply(hit);
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    g_free(transcript->message);
    g_free(transcript->reply);
    g_free(transcript);
}
