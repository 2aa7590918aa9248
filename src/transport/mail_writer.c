#include "transport/mail_writer.h"

#include "transport/mail_head.h"
#include "transport/parcel.h"
#include "transport/payload.h"

#define BOUNDARY "=_smm" /* base64 can hold no such text */
#define PLAIN_IN_NAMES G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-"

enum {
    BYTES_PER_LINE = 57,
    MOST_CHARACTERS = 200, /* in a subject or a file name */
    MOST_ENDING_SIZE = 6,
};

typedef enum {
    LABEL_ID,
    LABEL_ENDING,
    LABEL_TYPE,
    LABEL_CONTROL_ID,
    LABEL_FILE,
    LABEL_COUNT,
} Label;

static const char *const marks[LABEL_COUNT] = {"{id}", "{ending}", "{type}", "{control id}",
                                               "{file}"};

static Label label_at(const char *text)
{
    Label label = 0;
    while (label < LABEL_COUNT && g_ascii_strncasecmp(text, marks[label], strlen(marks[label])))
        label++;
    return label;
}

bool mail_pattern_check(const char *pattern, GError **error)
{
    for (const char *at = pattern; (at = strchr(at, '{')); at++)
        if (label_at(at) == LABEL_COUNT)
            return fail(error, "may have braces only as {id}, {ending}, {type}, {control id} or "
                               "{file}");
    return true;
}

/* As one short line of UTF-8, whatever the values hold. */
static char *fill(const char *pattern, const char *const *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (*pattern) {
        Label label = label_at(pattern);
        Span next = label == LABEL_COUNT ? (Span){pattern, 1} : span_of(values[label]);
        string_append_span(text, next);
        pattern += label == LABEL_COUNT ? 1 : strlen(marks[label]);
    }
    g_autofree char *line = text_printable(text->str);
    return g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), MOST_CHARACTERS));
}

/* The rest of a request's name may be a patient's. */
static const char *ending_of(const Parcel *parcel)
{
    const char *own = parcel->message->format->ending;
    const char *dot = strrchr(parcel->file_name, '.');
    bool is_usual = dot && strlen(dot) <= MOST_ENDING_SIZE && !dot[strspn(dot, PLAIN_IN_NAMES)];
    return !*own && is_usual ? dot : own;
}

/* An unusual one as RFC 2231 has it, a character to a line. */
static void append_file_name(GString *out, const char *name)
{
    if (!name[strspn(name, PLAIN_IN_NAMES " ()")]) {
        g_string_append_printf(out, ";\r\n filename=\"%s\"", name);
        return;
    }
    unsigned part = 0;
    for (const char *at = name; *at; at = g_utf8_next_char(at), part++) {
        g_autofree char *character = g_utf8_substring(at, 0, 1);
        g_autofree char *escaped = g_uri_escape_string(character, NULL, false);
        g_string_append_printf(out, ";\r\n filename*%u*=%s%s", part, part ? "" : "UTF-8''",
                               escaped);
    }
}

/* No other encoding keeps line ends as they are. */
static void append_content(GString *out, Span bytes)
{
    g_string_append(out, "\r\nContent-Transfer-Encoding: base64\r\n\r\n");
    for (size_t at = 0; at < bytes.length; at += BYTES_PER_LINE) {
        payload_append_base64(out, (Span){bytes.data + at, MIN(bytes.length - at, BYTES_PER_LINE)});
        g_string_append_len(out, "\r\n", 2);
    }
}

GStrv mail_recipients(const Destination *destination)
{
    g_auto(GStrv) pieces = g_strsplit_set(destination->mail.to, ",; \t", -1);
    g_autoptr(GStrvBuilder) addresses = g_strv_builder_new();
    for (char **piece = pieces; *piece; piece++)
        if (**piece)
            g_strv_builder_add(addresses, *piece);
    return g_strv_builder_end(addresses);
}

void mail_write(GString *out, const Parcel *parcel, const Destination *destination, const char *id)
{
    const MailOptions *options = &destination->mail;
    const Message *message = parcel->message;
    const char *const values[LABEL_COUNT] = {id, ending_of(parcel), message->type,
                                             message->control_id, parcel->file_name};
    g_autofree char *subject = fill(options->subject, values);
    g_auto(GStrv) to = mail_recipients(destination);
    mail_head_append(out, (MailHead){options->from, to, id, subject});
    g_string_append(out, "\r\nMIME-Version: 1.0\r\nContent-Type: ");
    if (options->in_body) {
        const char *charset = parcel_charset(parcel);
        g_string_append_printf(out, "text/plain; charset=%s", charset ? charset : "utf-8");
        append_content(out, span_of_string(message->text));
        return;
    }
    g_autofree char *type = parcel_content_type(parcel);
    g_autofree char *name = fill(options->file_name, values);
    g_string_append_printf(out,
                           "multipart/mixed; boundary=\"" BOUNDARY "\"\r\n\r\n--" BOUNDARY
                           "\r\nContent-Type: %s\r\nContent-Disposition: attachment",
                           type);
    append_file_name(out, *name ? g_strdelimit(name, "/\\", '_') : id);
    append_content(out, span_of_string(message->text));
    g_string_append(out, "\r\n--" BOUNDARY "--\r\n");
}
