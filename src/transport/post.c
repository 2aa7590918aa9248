#include "transport/post.h"

#include "format/charset.h"
#include "transport/courier.h"
#include "transport/parcel.h"

#define FORM_TYPE "application/x-www-form-urlencoded"
#define HEADER_CREDENTIALS 3

typedef struct {
    const char *key;
    const char *value;
    const char *name_key;
    const char *name;
} Credential;

/* In the order in which they are sent. */
static Credential credential_at(const Destination *to, size_t index)
{
    const Credential credentials[HEADER_CREDENTIALS] = {
        {"User Id", to->user_id, "Set FieldName USERID", to->post.user_id_name},
        {"Password", to->password, "Set FieldName PASSWORD", to->post.password_name},
        {"Facility Id", to->facility_id, "Set FieldName FACILITYID", to->post.facility_id_name},
    };
    return credentials[index];
}

/* A name that HTTP allows, and that does not decide how the request is routed or framed. */
static bool is_free_header_name(const char *name)
{
    static const char token[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~";
    static const char *const taken[] = {
        "connection", "content-encoding", "content-length",    "content-type", "expect", "host",
        "te",         "trailer",          "transfer-encoding", "upgrade",      NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return *name && !name[strspn(name, token)] && !g_strv_contains(taken, lower);
}

static bool check_header(Credential credential, const char **key, GError **error)
{
    *key = credential.name_key;
    if (!is_free_header_name(credential.name))
        return fail(error,
                    "%s cannot name a header; use letters, digits and hyphens, and no name that "
                    "HTTP itself needs, such as Host",
                    *key);
    *key = credential.key;
    for (const char *at = credential.value; *at; at++)
        if (g_ascii_iscntrl(*at))
            return fail(error,
                        "the %s holds a control character, so a header cannot carry it; type it "
                        "again",
                        *key);
    return true;
}

static bool post_check(const Destination *destination, const char **key, GError **error)
{
    if (!http_check(destination, key, error))
        return false;
    Authentication method = destination->post.authentication;
    for (size_t i = 0; method == AUTHENTICATION_HEADER && i < HEADER_CREDENTIALS; i++)
        if (!check_header(credential_at(destination, i), key, error))
            return false;
    return method != AUTHENTICATION_BASIC || http_check_basic(destination, key, error);
}

static void add_field(GString *form, const char *name, const char *value)
{
    if (form->len > 0)
        g_string_append_c(form, '&');
    payload_append_form(form, span_of(name));
    g_string_append_c(form, '=');
    payload_append_form(form, span_of(value));
}

static bool wrap_in_form(const Destination *destination, Span message G_GNUC_UNUSED,
                         Payload *payload, GError **error G_GNUC_UNUSED)
{
    const PostOptions *post = &destination->post;
    GString *form = payload->before;
    if (post->deduplicate)
        add_field(form, "deduplicate", "deduplicate");
    add_field(form, post->user_id_name, destination->user_id);
    add_field(form, post->password_name, destination->password);
    add_field(form, post->facility_id_name, destination->facility_id);
    if (*destination->other_id)
        add_field(form, post->other_id_name, destination->other_id);
    add_field(form, post->message_name, "");
    return true;
}

/* A document keeps its own bytes, since it may declare their charset itself. */
static bool pack_in_form(Courier *courier, const Parcel *parcel, HttpBody *body, GError **error)
{
    const char *charset = parcel_charset(parcel);
    Span text = span_of_string(parcel->message->text);
    body->content_type = g_strconcat(FORM_TYPE, charset ? "; charset=" : NULL, charset, NULL);
    return wrap_in_form(courier->options.destination, text, &courier->payload, error) &&
           payload_prepare(&courier->payload, parcel->message, text, body, error);
}

static bool pack_bare(Courier *courier G_GNUC_UNUSED, const Parcel *parcel, HttpBody *body,
                      GError **error G_GNUC_UNUSED)
{
    body->content_type = parcel_content_type(parcel);
    body->whole = parcel->message->text->str;
    body->length = parcel->message->text->len;
    return true;
}

static void judge_plain(const Exchange *exchange, EnvelopeReader *reader G_GNUC_UNUSED,
                        Outcome *outcome)
{
    Span body = exchange->reply.body;
    Envelope content = {.kind = ENVELOPE_TEXT, .text = without_utf8_mark(body)};
    exchange_judge(exchange, &content, outcome);
}

static void judge_stripped(const Exchange *exchange, EnvelopeReader *reader, Outcome *outcome)
{
    const HttpReply *reply = &exchange->reply;
    Envelope content = envelope_read(reader, reply->body, reply->content_type, NULL);
    if (content.kind == ENVELOPE_ABSENT) { /* there is no XML to strip */
        judge_plain(exchange, reader, outcome);
        return;
    }
    Span text = content.text;
    const char *start = memmem(text.data, text.length, "MSH|", strlen("MSH|"));
    if (start)
        content.text = (Span){start, text.length - (size_t)(start - text.data)};
    exchange_judge(exchange, &content, outcome);
}

static char *credential_header(Credential credential)
{
    /* libcurl drops a header with nothing after its colon, and has this way to say "empty". */
    if (span_trim(span_of(credential.value)).length == 0)
        return g_strconcat(credential.name, ";", NULL);
    return g_strconcat(credential.name, ": ", credential.value, NULL);
}

static Session *post_open(const SessionOptions *options)
{
    const Destination *destination = options->destination;
    Authentication method = destination->post.authentication;
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    /* The Java SMM sends this type even when the body is no form. */
    g_ptr_array_add(headers, g_strdup("Content-Type: " FORM_TYPE));
    for (size_t i = 0; method == AUTHENTICATION_HEADER && i < HEADER_CREDENTIALS; i++)
        g_ptr_array_add(headers, credential_header(credential_at(destination, i)));
    if (method == AUTHENTICATION_BASIC)
        g_ptr_array_add(headers, http_basic_header(destination));
    g_ptr_array_add(headers, NULL);

    Manner manner = {
        .encoding = method == AUTHENTICATION_FORM ? ENCODING_FORM : ENCODING_NONE,
        .wrap = method == AUTHENTICATION_FORM ? wrap_in_form : NULL,
        .judge = destination->post.strip_xml ? judge_stripped : judge_plain,
        .pack = method == AUTHENTICATION_FORM ? pack_in_form : pack_bare,
    };
    return courier_open(options, manner, (const char *const *)headers->pdata);
}

static Session *raw_open(const SessionOptions *options)
{
    static const char *const headers[] = {"Content-Type: text/plain", NULL};
    return courier_open(options, (Manner){ENCODING_NONE, NULL, judge_plain, pack_bare}, headers);
}

const Transport post_transport = {
    .name = "POST",
    .batch_size = 1,
    .may_skip_chain_check = true,
    .check = post_check,
    .open = post_open,
    .deliver = courier_deliver,
    .close = courier_close,
    .contact = courier_contact,
};

const Transport raw_transport = {
    .name = "RAW",
    .batch_size = 1,
    .may_skip_chain_check = true,
    .check = http_check,
    .open = raw_open,
    .deliver = courier_deliver,
    .close = courier_close,
    .contact = courier_contact,
};
