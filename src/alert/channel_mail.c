#include "alert/channel.h"

#include "config/inputs.h"
#include "config/values.h"
#include "report/log_tail.h"
#include "transport/mail_head.h"
#include "transport/mail_line.h"

enum {
    MOST_LOGS = 5,
    LOG_TAIL = 32 * 1024,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(curl_mime, curl_mime_free)

/* Read for each mail, so that a new password needs no restart. */
static bool prepare(Line *line, const AlertSettings *settings, GError **error)
{
    if (!settings->mail_user) {
        mail_line_prepare(line, NULL, NULL);
        return true;
    }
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
    mail_line_prepare(line, settings->mail_user, password);
    return true;
}

static CurlList *headers_of(Dispatch dispatch, const char *from)
{
    g_autofree char *id = g_uuid_string_random();
    g_autoptr(GString) lines = g_string_new(NULL);
    mail_head_append(
        lines, (MailHead){from, dispatch.settings->mail_to, id, dispatch.letter->subject->str});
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
    g_autofree char *tail = log_tail(path, LOG_TAIL);
    if (!*tail)
        return;
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_strconcat(base, "-" LOG_NAME, NULL);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-", '_');
    curl_mime_filename(add_text(mime, span_of(tail)), name);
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
    if (!prepare(line, settings, error))
        return false;
    const char *from = settings->mail_from ? settings->mail_from : settings->mail_to[0];
    g_assert(from);
    g_autoptr(CurlList) headers = headers_of(dispatch, from);
    g_autoptr(curl_mime) body = body_of(curl, dispatch);
    /* One person who has left must not keep a real alert from the others. */
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, (long)!dispatch.letter->is_test);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, body);
    CURLcode code = mail_line_submit(line, from, settings->mail_to);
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
