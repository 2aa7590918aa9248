#include "source/mail_parts.h"

#include "format/charset.h"
#include "source/mail_limits.h"
#include "source/mail_text.h"

/* Each is decoded into a copy, so it counts as more than a level. */
#define DEPTH_OF_A_FILE_OF_MAIL 6

typedef struct {
    const Format *format;
    ReadOptions options;
    GArray *attachments; /* of MailPart */
    GPtrArray *texts;    /* of GMimePart */
    GArray *ahead;       /* of Stop, the next one last */
    unsigned count;
    HeaderTally headers;
    bool has_html;
    const char *fault;
} Walk;

typedef struct {
    unsigned depth;
    bool in_page; /* among what an HTML text shows */
} Nest;

typedef struct {
    GMimeObject *object;
    Nest nest;
} Stop;

static void part_clear(void *data)
{
    MailPart *part = data;
    string_free(part->content);
    g_free(part->name);
    g_free(part->fault);
}

/* Each of `types` may end in an asterisk. */
static bool has_type(GMimeObject *object, const char *const *types)
{
    g_autofree char *given =
        g_mime_content_type_get_mime_type(g_mime_object_get_content_type(object));
    g_autofree char *type = g_ascii_strdown(given, -1);
    for (; *types; types++)
        if (g_pattern_match_simple(*types, type))
            return true;
    return false;
}

#define HAS_TYPE(object, ...)                                                                      \
    has_type(GMIME_OBJECT(object), (const char *const[]){__VA_ARGS__, NULL})

/* With only its transfer encoding undone. */
static GString *content_of(GMimePart *part)
{
    g_autoptr(GMimeStream) stream = g_mime_stream_mem_new();
    GMimeDataWrapper *content = g_mime_part_get_content(part);
    if (content)
        g_mime_data_wrapper_write_to_stream(content, stream);
    const GByteArray *bytes = g_mime_stream_mem_get_byte_array(GMIME_STREAM_MEM(stream));
    return g_string_new_len((const char *)bytes->data, bytes->len);
}

/* NULL if it holds messages. */
static char *survey(const Walk *walk, const GString *content)
{
    ReadOptions options = walk->options;
    options.memory = span_of_string(content);
    g_autoptr(GError) why = NULL;
    Survey survey = walk->format->survey(IN_MEMORY, &options, &why);
    return survey == SURVEY_PLAIN || survey == SURVEY_COMPLETE ? NULL : g_strdup(why->message);
}

static bool is_trimming(const Walk *walk, GMimePart *part, Nest nest)
{
    if (HAS_TYPE(part, "application/*-signature", "application/pgp-keys", "application/applefile"))
        return true;
    if (format_is_text(walk->format))
        return HAS_TYPE(part, "image/*", "audio/*", "video/*", "application/pdf", "text/html",
                        "text/*vcard", "text/directory", "text/calendar");
    return nest.in_page && HAS_TYPE(part, "image/*") && !g_mime_part_is_attachment(part);
}

static void visit_next(Walk *walk, GMimeObject *object, Nest nest)
{
    g_array_append_vals(walk->ahead, &(Stop){object, nest}, 1);
}

static void visit_message(Walk *walk, GMimeMessage *message, Nest nest)
{
    if (message && g_mime_message_get_mime_part(message))
        visit_next(walk, g_mime_message_get_mime_part(message), (Nest){nest.depth + 1, false});
}

/* A forwarded mail that was encoded, or attached as a file. */
static void visit_file_of_mail(Walk *walk, GMimePart *part, Nest nest)
{
    GString *content = content_of(part);
    size_t size = content->len;
    g_autoptr(GByteArray) bytes =
        g_byte_array_new_take((guint8 *)g_string_free(content, false), size);
    GMimeMessage *message = mail_parse(bytes, &walk->headers, &walk->fault);
    if (!message)
        return;
    /* The walk points at its parts. */
    g_object_set_data_full(G_OBJECT(part), "mail", message, g_object_unref);
    visit_message(walk, message, (Nest){nest.depth + DEPTH_OF_A_FILE_OF_MAIL, false});
}

static void visit_leaf(Walk *walk, GMimePart *part, Nest nest)
{
    const char *name = g_mime_part_get_filename(part);
    bool is_shown = !name && !g_mime_part_is_attachment(part);
    if (HAS_TYPE(part, "application/*pkcs7-mime", "application/pgp-encrypted")) {
        walk->fault = "it is encrypted or sealed, which smm cannot open";
    } else if (HAS_TYPE(part, "message/partial")) {
        walk->fault = "it is one piece of a mail that was split";
    } else if (HAS_TYPE(part, "message/rfc822") || (name && g_str_has_suffix(name, ".eml"))) {
        visit_file_of_mail(walk, part, nest);
    } else if (is_shown && HAS_TYPE(part, "text/plain")) {
        g_ptr_array_add(walk->texts, part);
    } else if (is_shown && HAS_TYPE(part, "text/*html", "text/enriched")) {
        walk->has_html = true;
    } else if (!is_trimming(walk, part, nest)) {
        MailPart attachment = {content_of(part), g_strdup(name), NULL};
        attachment.fault = survey(walk, attachment.content);
        g_array_append_val(walk->attachments, attachment);
    }
}

static void visit(Walk *walk, GMimeObject *object, Nest nest)
{
    if (++walk->count > MAIL_MOST_PARTS) {
        walk->fault = MAIL_TOO_MANY_PARTS;
    } else if (nest.depth > MAIL_MOST_DEPTH) {
        walk->fault = "its parts are nested over " G_STRINGIFY(MAIL_MOST_DEPTH) " deep";
    } else if (HAS_TYPE(object, "multipart/report")) {
        walk->fault = "it is a bounce or a receipt, so any message in it is not new";
    } else if (GMIME_IS_MESSAGE_PART(object)) {
        visit_message(walk, g_mime_message_part_get_message(GMIME_MESSAGE_PART(object)), nest);
    } else if (GMIME_IS_MULTIPART(object)) {
        GMimeMultipart *parts = GMIME_MULTIPART(object);
        Nest inner = {nest.depth + 1, nest.in_page || HAS_TYPE(object, "multipart/related")};
        for (int i = g_mime_multipart_get_count(parts); i-- > 0;)
            visit_next(walk, g_mime_multipart_get_part(parts, i), inner);
    } else if (GMIME_IS_PART(object)) {
        visit_leaf(walk, GMIME_PART(object), nest);
    }
}

static bool has_parameter(GMimePart *part, const char *name, const char *value)
{
    const char *given = g_mime_object_get_content_type_parameter(GMIME_OBJECT(part), name);
    return given && g_ascii_strcasecmp(given, value) == 0;
}

static void replace(GString **text, GString *other)
{
    string_free(*text);
    *text = other;
}

/* A message may declare a charset of its own, which the mail program knew nothing of. */
static bool encode_as_declared(const Walk *walk, GString **text, GError **error)
{
    ReadOptions options = walk->options;
    options.memory = span_of_string(*text);
    g_autoptr(Reader) reader = walk->format->open(IN_MEMORY, 0, &options);
    const char *charset = NULL;
    bool is_first = true;
    for (Message *next; walk->format->next(reader, &next, NULL) && next;) {
        g_autoptr(Message) message = next;
        if (charset_is_ascii(span_of_string(message->text)))
            continue;
        if (!is_first && message->charset != charset)
            return fail(
                error,
                "the messages in its text declare different charsets; ask for an attachment");
        charset = message->charset;
        is_first = false;
    }
    GString *bytes = charset ? charset_encode(charset, options.memory) : NULL;
    if (charset && !bytes)
        return fail(error, "its text has a character that %s, the message's charset, lacks",
                    charset);
    if (bytes)
        replace(text, bytes);
    return true;
}

/* Leaves `*text` empty if it holds no message. */
static bool read_text(const Walk *walk, GMimePart *part, GString **text, GError **error)
{
    *text = content_of(part);
    const char *charset = g_mime_object_get_content_type_parameter(GMIME_OBJECT(part), "charset");
    bool decodes =
        charset && format_is_text(walk->format) && !has_parameter(part, "charset", "us-ascii");
    if (decodes) {
        GString *utf8 = g_string_new(NULL);
        size_t size = (*text)->len;
        size_t decoded = charset_decode(g_mime_charset_iconv_name(charset), span_of_string(*text),
                                        SIZE_MAX, utf8);
        replace(text, utf8);
        if (decoded < size)
            return fail(error,
                        "its text is not in the charset that it names; ask for an attachment");
    }
    if (has_parameter(part, "format", "flowed"))
        replace(text, mail_text_unflow(span_of_string(*text), has_parameter(part, "delsp", "yes")));

    Span messages;
    if (!mail_text_find(span_of_string(*text), walk->format, &messages, error))
        return false;
    replace(text, g_string_new_len(messages.data,
                                   span_trim(messages).length ? (gssize)messages.length : 0));
    return !decodes || charset_is_ascii(span_of_string(*text)) ||
           encode_as_declared(walk, text, error);
}

static char *add_texts(Walk *walk)
{
    for (unsigned i = 0; i < walk->texts->len; i++) {
        g_autoptr(GString) text = NULL;
        g_autoptr(GError) error = NULL;
        if (!read_text(walk, walk->texts->pdata[i], &text, &error))
            return g_strdup(error->message);
        if (text->len == 0)
            continue;
        MailPart part = {.fault = survey(walk, text)};
        part.content = g_steal_pointer(&text);
        g_array_append_val(walk->attachments, part);
    }
    return NULL;
}

static bool holds_messages(const GArray *parts)
{
    for (unsigned i = 0; i < parts->len; i++)
        if (!g_array_index(parts, MailPart, i).fault)
            return true;
    return false;
}

/* A survey takes any text for XML or JSONL, a disclaimer too. */
static bool holds_a_sound_message(const Walk *walk, const MailPart *part)
{
    ReadOptions options = walk->options;
    options.memory = span_of_string(part->content);
    g_autoptr(Reader) reader = walk->format->open(IN_MEMORY, 0, &options);
    for (Message *next; walk->format->next(reader, &next, NULL) && next;) {
        g_autoptr(Message) message = next;
        message_skim(message);
        if (!message->fault || message->oversize)
            return true;
    }
    return false;
}

static bool has_sound_attachment(const Walk *walk, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const MailPart *part = &g_array_index(walk->attachments, MailPart, i);
        if (!part->fault && holds_a_sound_message(walk, part))
            return true;
    }
    return false;
}

/* The texts come first, since they are mostly short and hold no message. */
static char *fall_back_on_texts(Walk *walk)
{
    unsigned attached = walk->attachments->len;
    g_autofree char *fault = add_texts(walk);
    if ((fault || walk->attachments->len > attached) && has_sound_attachment(walk, attached)) {
        g_array_set_size(walk->attachments, attached);
        return NULL;
    }
    return g_steal_pointer(&fault);
}

static char *explain_lack(const Walk *walk)
{
    if (walk->attachments->len > 0)
        return g_strconcat("no part of it can be used; of the first: ",
                           g_array_index(walk->attachments, MailPart, 0).fault, NULL);
    if (walk->has_html && walk->texts->len == 0)
        return g_strdup("it has no attachment, and its text is only HTML");
    return g_strdup_printf("it holds no %s message, attached or in its text", walk->format->name);
}

static char *find_parts(Walk *walk, GMimeMessage *message)
{
    const char *cause = g_mime_object_get_header(GMIME_OBJECT(message), "Auto-Submitted");
    if (cause && strcasestr(cause, "auto-replied"))
        return g_strdup("it is an automatic reply, so any message in it is not new");
    visit_message(walk, message, (Nest){0});
    while (walk->ahead->len > 0 && !walk->fault) {
        Stop stop = g_array_index(walk->ahead, Stop, walk->ahead->len - 1);
        g_array_set_size(walk->ahead, walk->ahead->len - 1);
        visit(walk, stop.object, stop.nest);
    }
    if (walk->fault)
        return g_strdup(walk->fault);
    char *fault = fall_back_on_texts(walk);
    return fault || holds_messages(walk->attachments) ? fault : explain_lack(walk);
}

static char *sender_of(GMimeMessage *message)
{
    InternetAddressList *list = g_mime_message_get_from(message);
    InternetAddress *first =
        internet_address_list_length(list) > 0 ? internet_address_list_get_address(list, 0) : NULL;
    const char *address = first && INTERNET_ADDRESS_IS_MAILBOX(first)
                              ? internet_address_mailbox_get_addr(INTERNET_ADDRESS_MAILBOX(first))
                              : NULL;
    return g_ascii_strdown(span_of(address).data, -1);
}

Mail mail_take_apart(GByteArray *bytes, const Format *format, ReadOptions options)
{
    Mail mail = {.parts = g_array_new(false, false, sizeof(MailPart))};
    g_array_set_clear_func(mail.parts, part_clear);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autoptr(GArray) ahead = g_array_new(false, false, sizeof(Stop));
    Walk walk = {.format = format,
                 .options = options,
                 .attachments = mail.parts,
                 .texts = texts,
                 .ahead = ahead};
    g_autoptr(GMimeMessage) message = mail_parse(bytes, &walk.headers, &walk.fault);
    mail.sender = message ? sender_of(message) : g_strdup("");
    mail.message_id = span_dup(span_of(message ? g_mime_message_get_message_id(message) : NULL));
    mail.fault = message ? find_parts(&walk, message) : g_strdup(walk.fault);
    if (mail.fault)
        g_array_set_size(mail.parts, 0);
    return mail;
}

void mail_clear(Mail *mail)
{
    g_free(mail->sender);
    g_free(mail->message_id);
    g_clear_pointer(&mail->parts, g_array_unref);
    g_free(mail->fault);
}
