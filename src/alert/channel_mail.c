#include "alert/channel.h"

#include "config/inputs.h"
#include "config/values.h"
#include "util/fs.h"

#include <arpa/inet.h>
#include <event2/util.h>
#include <fcntl.h>

enum {
    MOST_LOGS = 5,
    LOG_TAIL = 32 * 1024,
    WORD_BYTES = 39, /* so that "Subject: " and one encoded word stay within 76 columns */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(curl_mime, curl_mime_free)

bool mail_stays_on_this_machine(const char *server)
{
    g_autofree char *host = value_url_host(span_of(server));
    struct in_addr address;
    return host && (g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "[::1]") ||
                    g_str_equal(host, "::1") ||
                    (inet_pton(AF_INET, host, &address) == 1 &&
                     ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET));
}

/* A local server often has a certificate that no one can verify, and then needs none. */
static long tls_policy(const AlertSettings *settings)
{
    if (settings->mail_ca_file || !mail_stays_on_this_machine(settings->mail_server))
        return CURLUSESSL_ALL;
    return settings->mail_user ? CURLUSESSL_TRY : CURLUSESSL_NONE;
}

/* Read for each mail, so that a new password needs no restart. */
static bool set_login(CURL *curl, const AlertSettings *settings, GError **error)
{
    if (!settings->mail_user)
        return true;
    g_autoptr(GPtrArray) inputs = inputs_new();
    g_autoptr(GBytes) bytes =
        inputs_read(inputs, (Trust){settings->folder, false}, settings->mail_password_file, error);
    g_autoptr(Secret) text = bytes ? plain_text_decode(bytes, error) : NULL;
    if (!text) {
        g_prefix_error(error, "mail_password_file ");
        return false;
    }
    g_autoptr(Secret) password = span_dup(plain_text_trim(span_of(text)));
    if (!*password || strpbrk(password, "\r\n"))
        return fail(error, "mail_password_file must hold the password alone, on one line");
    curl_easy_setopt(curl, CURLOPT_USERNAME, settings->mail_user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
    return true;
}

/* As RFC 2047 has it: short words of whole characters. */
static void append_subject(GString *header, const char *subject)
{
    if (g_str_is_ascii(subject) && !strstr(subject, "=?")) {
        g_string_append(header, subject);
        return;
    }
    for (const char *end; *subject; subject = end) {
        g_utf8_validate_len(subject, MIN(strlen(subject), WORD_BYTES), &end);
        g_autofree char *word = g_base64_encode((const guchar *)subject, (size_t)(end - subject));
        g_string_append_printf(header, "=?UTF-8?B?%s?=%s", word, *end ? "\r\n " : "");
    }
}

static CurlList *headers_of(Dispatch dispatch, const char *from)
{
    char date[32];
    evutil_date_rfc1123(date, sizeof date, NULL);
    g_autofree char *to = g_strjoinv(",\r\n ", dispatch.settings->mail_to);
    g_autofree char *id = g_uuid_string_random();
    g_autoptr(GString) lines = g_string_new(NULL);
    g_string_printf(lines,
                    "Date: %s\r\nFrom: smm <%s>\r\nTo: %s\r\nMessage-ID: <%s%s>\r\n"
                    "Auto-Submitted: auto-generated\r\nSubject: ",
                    date, from, to, id, strchrnul(from, '@'));
    append_subject(lines, dispatch.letter->subject->str);
    return curl_slist_append(NULL, lines->str);
}

static curl_mimepart *add_text(curl_mime *mime, Span text)
{
    g_autoptr(GString) lines = g_string_new_len(text.data, (gssize)text.length);
    g_string_replace(lines, "\n", "\r\n", 0);
    curl_mimepart *part = curl_mime_addpart(mime);
    curl_mime_data(part, lines->str, lines->len);
    curl_mime_type(part, "text/plain; charset=utf-8");
    curl_mime_encoder(part, "quoted-printable");
    return part;
}

static void attach_log(curl_mime *mime, const char *path)
{
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, path);
    AUTO_CLOSE int fd = fs_open(folder, LOG_NAME, O_RDONLY);
    Stamp stamp;
    if (fd < 0 || !stamp_fd(fd, &stamp))
        return;
    uint64_t start = stamp.size - MIN(stamp.size, LOG_TAIL);
    g_autofree char *tail = g_malloc0(LOG_TAIL + 1);
    if (fs_read_at(fd, tail, LOG_TAIL, start) <= 0)
        return;
    const char *cut = start > 0 ? strchr(tail, '\n') : NULL;
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_strconcat(base, "-" LOG_NAME, NULL);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-", '_');
    curl_mime_filename(add_text(mime, span_of(cut ? cut + 1 : tail)), name);
}

static curl_mime *body_of(CURL *curl, Dispatch dispatch)
{
    const Letter *letter = dispatch.letter;
    curl_mime *mime = curl_mime_init(curl);
    add_text(mime, span_of_string(letter->text));
    for (unsigned i = 0; dispatch.settings->attach_log && i < MIN(letter->named->len, MOST_LOGS);
         i++)
        attach_log(mime, letter->named->pdata[i]);
    return mime;
}

static int on_progress(void *cancelled, G_GNUC_UNUSED curl_off_t to_receive,
                       G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                       G_GNUC_UNUSED curl_off_t sent)
{
    return cancelled && atomic_load((const atomic_bool *)cancelled);
}

/* Taken off its line in mid-mail, libcurl would block to end the mail politely. Told by this
 * callback, it hangs up. */
static void cancel_by_callback(Line *line)
{
    curl_easy_setopt(line->curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(line->curl, CURLOPT_XFERINFODATA, line->options.cancelled);
    curl_easy_setopt(line->curl, CURLOPT_NOPROGRESS, 0L);
    line->options.cancelled = NULL;
}

static bool explain(const Line *line, CURLcode code, GError **error)
{
    long reply = line_number(line, CURLINFO_RESPONSE_CODE);
    if (code == CURLE_LOGIN_DENIED)
        return fail(error, "the server refused the login; check mail_user and mail_password_file");
    if (code == CURLE_USE_SSL_FAILED)
        return fail(error, "the server does not offer STARTTLS; check the port in mail_server");
    if (reply >= 400)
        return fail(error,
                    "the server refused the mail with SMTP code %ld; check mail_from and mail_to, "
                    "and whether it wants a login",
                    reply);
    return channel_fail(line, code, "mail_server and mail_ca_file", error);
}

static bool submit(Line *line, Dispatch dispatch, GError **error)
{
    const AlertSettings *settings = dispatch.settings;
    CURL *curl = line->curl;
    if (!set_login(curl, settings, error))
        return false;
    const char *from = settings->mail_from ? settings->mail_from : settings->mail_to[0];
    g_assert(from);
    g_autoptr(CurlList) recipients = NULL;
    for (char **address = settings->mail_to; *address; address++)
        recipients = curl_slist_append(recipients, *address);
    g_autoptr(CurlList) headers = headers_of(dispatch, from);
    g_autoptr(curl_mime) body = body_of(curl, dispatch);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_SMTP | CURLPROTO_SMTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_USE_SSL, tls_policy(settings));
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    /* One person who has left must not keep a real alert from the others. */
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, (long)!dispatch.letter->is_test);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, body);
    /* Or libcurl could wait minutes for the answer to its QUIT. */
    curl_easy_setopt(curl, CURLOPT_SERVER_RESPONSE_TIMEOUT,
                     (long)CLAMP(settings->timeout / G_USEC_PER_SEC, 1, 600));
    cancel_by_callback(line);
    CURLcode code = line_transfer(line);
    return code == CURLE_OK || explain(line, code, error);
}

static bool send_mail(Dispatch dispatch, GError **error)
{
    const AlertSettings *settings = dispatch.settings;
    Call call = {settings->mail_server, settings->mail_ca_file, NULL, "mail_ca_file", submit};
    return channel_call(call, dispatch, error);
}

static bool is_set(const AlertSettings *settings)
{
    return settings->mail_server != NULL;
}

const Channel mail_channel = {"mail", is_set, send_mail};
