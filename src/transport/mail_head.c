#include "transport/mail_head.h"

#include <event2/util.h>

enum {
    WORD_BYTES = 39,        /* so that "Subject: " and one encoded word stay within 76 columns */
    MOST_PLAIN_BYTES = 900, /* a line may have 998 */
};

bool mail_is_address(const char *text)
{
    return g_regex_match_simple("^[\\w.!#$%&'*+/=?^`{|}~-]+@[\\w.-]+\\z", text, G_REGEX_RAW, 0) &&
           g_str_is_ascii(text);
}

/* As RFC 2047 has it: short words of whole characters. */
static void append_subject(GString *header, const char *subject)
{
    if (g_str_is_ascii(subject) && !strstr(subject, "=?") && strlen(subject) <= MOST_PLAIN_BYTES) {
        g_string_append(header, subject);
        return;
    }
    for (const char *end; *subject; subject = end) {
        g_utf8_validate_len(subject, strnlen(subject, WORD_BYTES), &end);
        g_autofree char *word = g_base64_encode((const guchar *)subject, (size_t)(end - subject));
        g_string_append_printf(header, "=?UTF-8?B?%s?=%s", word, *end ? "\r\n " : "");
    }
}

void mail_head_append(GString *out, MailHead head)
{
    char date[32];
    evutil_date_rfc1123(date, sizeof date, NULL);
    g_autofree char *to = g_strjoinv(",\r\n ", head.to);
    g_string_append_printf(out,
                           "Date: %s\r\nFrom: smm <%s>\r\nTo: %s\r\nMessage-ID: <%s%s>\r\n"
                           "Auto-Submitted: auto-generated\r\nSubject: ",
                           date, head.from, to, head.id, strchrnul(head.from, '@'));
    append_subject(out, head.subject);
}
