/* Source: HTTP. The body of a POST is the message, or the form that `Type: POST` sends. */
#include "format/charset.h"
#include "format/hl7_format.h"
#include "source/counter.h"
#include "util/header.h"

/* The context is the folder's format, or NULL before that is known. */
static void answer_trouble(G_GNUC_UNUSED const void *format, Trouble trouble, HttpAnswer *answer)
{
    if (trouble.status == STATUS_FORBIDDEN)
        trouble.status = STATUS_UNAUTHORIZED;
    http_answer_trouble(answer, trouble);
}

static void answer_success(const void *context, Span reply, HttpAnswer *answer)
{
    const Format *format = *(const Format *const *)context;
    const char *type = format->media_type;
    if (format == &hl7_format || reply.length == 0)
        type =
            charset_count_utf8(reply) == reply.length ? "text/plain; charset=utf-8" : "text/plain";
    string_append_span(http_answer_begin(answer, HTTP_OK, type), reply);
}

static void answer_rejection(const void *context, const Outcome *outcome, HttpAnswer *answer)
{
    answer_success(context, span_of_string(outcome->response), answer);
    answer->status = STATUS_REJECTED;
}

/* Leaves `*text` NULL if the bytes are to be stored as they are. */
static bool honour_charset(Span bytes, const char *content_type, bool is_form, GString **text,
                           GError **error)
{
    g_autofree char *charset = header_parameter(content_type, "charset");
    if (!charset && is_form && charset_count_utf8(bytes) == bytes.length)
        charset = g_strdup("UTF-8");
    if (!charset || http_has_mark(bytes))
        return true;
    *text = http_decode(bytes, charset, error);
    if (!*text)
        return false;
    /* ASCII that came as UTF-16 may still say so in an XML declaration. */
    if ((*text)->len != bytes.length && !http_has_mark(span_of_string(*text)))
        g_string_prepend(*text, UTF8_MARK);
    http_mark_utf8(*text);
    return true;
}

static void receive(const Visit *visit, Tenant *tenant, const Form *form, const Manners *manners)
{
    HttpsExchange *exchange = visit->exchange;
    Span content = form->message ? span_of_string(form->message) : visit->body;
    bool is_file = g_str_equal(door_options(tenant_owner(tenant))->format->name, "FILE");
    g_autoptr(GString) text = NULL;
    g_autoptr(GError) error = NULL;
    if (!is_file && !honour_charset(content, https_header(exchange, "Content-Type"),
                                    form->message != NULL, &text, &error)) {
        counter_refuse(visit, tenant, (Trouble){.status = HTTP_BADREQUEST, .cause = error->message},
                       manners);
        return;
    }
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange));
    g_autofree char *name =
        is_file ? http_file_name(https_header(exchange, "Content-Disposition"), path) : NULL;
    Consignment consignment = {.content = text ? span_of_string(text) : content, .name = name};
    counter_receive(visit, tenant, consignment, manners);
}

static void serve(const Visit *visit)
{
    const Format *format = NULL;
    Manners manners = {answer_trouble, answer_success, answer_rejection, (const void *)&format,
                       sizeof(const Format *)};
    HttpsExchange *exchange = visit->exchange;
    g_auto(Form) form = {0};
    g_autoptr(GError) error = NULL;
    if (http_type_is(https_header(exchange, "Content-Type"), "application/x-www-form-urlencoded") &&
        form_is_in(visit->body) && !form_read(visit->body, &form, &error)) {
        g_auto(HttpAnswer) answer = {0};
        http_answer_trouble(&answer, (Trouble){.status = HTTP_BADREQUEST, .cause = error->message});
        counter_answer(visit, &answer, error->message);
        return;
    }
    Login login = {span_of_string(form.user_id), span_of_string(form.password)};
    if (login.user_id.length == 0)
        login = (Login){span_of(https_header(exchange, "USERID")),
                        span_of(https_header(exchange, "PASSWORD"))};
    Tenant *tenant = counter_choose(visit, login, &manners);
    if (!tenant)
        return;
    format = door_options(tenant_owner(tenant))->format;
    receive(visit, tenant, &form, &manners);
}

static void *open_port(Port *port, struct evconnlistener *socket, GError **error)
{
    return counter_open(port, socket, serve, false, error);
}

static const Protocol protocol = {"HTTP", open_port, counter_close};

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    return access_check(&options->access, protocol.name, true, key, error);
}

static void *join(Door *door, GError **error)
{
    return counter_join(&protocol, door, error);
}

const Source http_source = {
    .name = "HTTP",
    .check = check,
    .open = join,
    .resume = counter_resume,
    .close = counter_leave,
};
