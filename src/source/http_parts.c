#include "source/http_parts.h"

#include "format/charset.h"
#include "transport/payload.h"
#include "util/header.h"

#define BASIC "Basic "

GString *http_answer_begin(HttpAnswer *answer, int status, const char *type)
{
    http_answer_clear(answer);
    *answer = (HttpAnswer){status, type, g_string_new(NULL)};
    return answer->body;
}

void http_answer_trouble(HttpAnswer *answer, Trouble trouble)
{
    g_string_printf(http_answer_begin(answer, trouble.status, "text/plain; charset=utf-8"), "%s\n",
                    trouble.cause);
}

void http_answer_clear(HttpAnswer *answer)
{
    g_clear_pointer(&answer->body, string_free);
}

bool http_type_is(const char *header, const char *type)
{
    return header && g_ascii_strncasecmp(header, type, strlen(type)) == 0;
}

char *http_file_name(const char *header, const char *path)
{
    /* As in UTF-8''na%C3%AFve.pdf */
    g_autofree char *encoded = header_parameter(header, "filename*");
    const char *quote = encoded ? strrchr(encoded, '\'') : NULL;
    char *name = quote ? g_uri_unescape_string(quote + 1, NULL) : NULL;
    if (name || (name = header_parameter(header, "filename")))
        return name;
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash && slash[1] ? g_uri_unescape_string(slash + 1, NULL) : NULL;
}

bool http_basic_login(const char *header, GString *room, Login *login)
{
    if (!http_type_is(header, BASIC))
        return false;
    size_t length = 0;
    g_autofree uint8_t *bytes = g_base64_decode(header + strlen(BASIC), &length);
    string_append_span(g_string_truncate(room, 0), (Span){(const char *)bytes, length});
    const char *colon = memchr(room->str, ':', length);
    if (!colon)
        return false;
    size_t before = (size_t)(colon - room->str);
    *login = (Login){{room->str, before}, {colon + 1, length - before - 1}};
    return true;
}

bool http_has_mark(Span bytes)
{
    return span_starts_with(bytes, UTF8_MARK) || span_starts_with(bytes, "\xFF\xFE") ||
           span_starts_with(bytes, "\xFE\xFF");
}

GString *http_decode(Span bytes, const char *charset, GError **error)
{
    if (!charset_is_plain_name(charset)) {
        fail(error, "The declared charset has no valid name.");
        return NULL;
    }
    bool is_utf8 = g_ascii_strcasecmp(charset, "UTF-8") == 0;
    g_autoptr(GString) text = g_string_new_len(bytes.data, is_utf8 ? (gssize)bytes.length : 0);
    size_t decoded =
        is_utf8 ? charset_count_utf8(bytes) : charset_decode(charset, bytes, SIZE_MAX, text);
    if (decoded == bytes.length)
        return g_steal_pointer(&text);
    fail(error, "smm cannot read byte %zu of the request as %s; declare the right charset.",
         decoded + 1, charset);
    return NULL;
}

void http_mark_utf8(GString *text)
{
    if (!charset_is_ascii(span_of_string(text)) && !http_has_mark(span_of_string(text)))
        g_string_prepend(text, UTF8_MARK);
}

enum {
    FIELD_USER_ID,
    FIELD_PASSWORD,
    FIELD_MESSAGE,
    FIELD_UNKNOWN = -1
};

static const char *const field_starts[] = {
    "USERID=", "PASSWORD=", "MESSAGEDATA=", "FACILITYID=", "OTHERID=", "deduplicate=",
};

static int field_at(Span text)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(field_starts); i++) {
        size_t length = strlen(field_starts[i]);
        if (text.length >= length && g_ascii_strncasecmp(text.data, field_starts[i], length) == 0)
            return i;
    }
    return FIELD_UNKNOWN;
}

bool form_is_in(Span body)
{
    return field_at(body) != FIELD_UNKNOWN;
}

/* NULL if a % starts no escape. */
static GString *unescape(Span text)
{
    g_autoptr(GString) value = g_string_sized_new(text.length);
    return payload_decode_form(value, text) ? g_steal_pointer(&value) : NULL;
}

bool form_read(Span body, Form *form, GError **error)
{
    GString **kept[] = {&form->user_id, &form->password, &form->message};
    while (body.length > 0) {
        const char *end = memchr(body.data, '&', body.length);
        Span field = {body.data, end ? (size_t)(end - body.data) : body.length};
        body = end ? (Span){end + 1, body.length - field.length - 1} : span_of(NULL);

        /* Skipping it would cut a message short at an & that was not escaped. */
        int index = field_at(field);
        if (index == FIELD_UNKNOWN)
            return fail(error, "The form has a field other than USERID, PASSWORD, FACILITYID, "
                               "OTHERID and MESSAGEDATA; write each & of a message as %%26.");
        if (index > FIELD_MESSAGE)
            continue;
        if (*kept[index])
            return fail(error, "The form has a field twice.");
        size_t name = strlen(field_starts[index]);
        *kept[index] = unescape((Span){field.data + name, field.length - name});
        if (!*kept[index])
            return fail(error, "The form has a %% that starts no escape; write it as %%25.");
    }
    return form->message || fail(error, "The form has no field MESSAGEDATA.");
}

void form_clear(Form *form)
{
    g_clear_pointer(&form->user_id, string_free);
    g_clear_pointer(&form->password, string_free);
    g_clear_pointer(&form->message, string_free);
}
