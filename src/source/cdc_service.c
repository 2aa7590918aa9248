#include "source/cdc_service.h"

#include "format/charset.h"
#include "util/xml.h"

#define CDC "urn:cdc:iisb:2011"
#define IIS "urn:cdc:iisb:2014"

/* clang-format off */
#define OF_2011(name, argument) \
    {name, name, argument, name "Response", "return", CDC ":" name, CDC ":" name "Response"}
#define OF_2014(name, argument) \
    {name, name "Request", argument, name "Response", argument, \
     IIS ":IISPortType:" name "Request", IIS ":IISPortType:" name "Response"}

const CdcEdition cdc_2011 = {
    "2011", CDC, "username", "password", "facilityID",
    OF_2011("submitSingleMessage", "hl7Message"), OF_2011("connectivityTest", "echoBack"), true,
};
const CdcEdition cdc_2014 = {
    "2014", IIS, "Username", "Password", "FacilityID",
    OF_2014("SubmitSingleMessage", "Hl7Message"), OF_2014("ConnectivityTest", "EchoBack"), false,
};
/* clang-format on */

static const char *fault_name(const CdcEdition *edition, int status)
{
    switch (status) {
    case STATUS_UNAUTHORIZED:
    case STATUS_FORBIDDEN:
        return "SecurityFault";
    case HTTP_NOTFOUND:
        return "UnsupportedOperationFault";
    case HTTP_ENTITYTOOLARGE:
        return "MessageTooLargeFault";
    default:
        return edition->faults_have_reasons ? "fault" : NULL;
    }
}

void cdc_answer_trouble(const SoapReplyTo *to, const CdcEdition *edition, Trouble trouble,
                        HttpAnswer *answer)
{
    const char *name = edition ? fault_name(edition, trouble.status) : NULL;
    g_autoptr(GString) detail = g_string_new(NULL);
    if (name) {
        g_string_printf(detail, "<%s xmlns=\"%s\">", name, edition->namespace);
        if (edition->faults_have_reasons) {
            xml_append_rest(g_string_append(detail, "<Reason>"), span_of(trouble.cause), 0,
                            XML_CR_AS_REFERENCE);
            g_string_append(detail, "</Reason>");
        } else if (trouble.status == HTTP_ENTITYTOOLARGE) {
            g_string_append_printf(detail, "<Size>%zu</Size><MaxSize>%zu</MaxSize>", trouble.size,
                                   trouble.max_size);
        }
        g_string_append_printf(detail, "</%s>", name);
    }
    soap_answer_fault(to, trouble, span_of_string(detail), answer);
}

static void answer_with(const SoapReplyTo *to, const CdcEdition *edition,
                        const CdcOperation *operation, Span result, HttpAnswer *answer)
{
    g_autoptr(GString) xml = g_string_new(NULL);
    g_string_printf(xml, "<%s xmlns=\"%s\"><%s>", operation->response, edition->namespace,
                    operation->result);
    if (!xml_append_text(xml, result, NULL)) {
        Trouble trouble = {.status = STATUS_BAD_GATEWAY,
                           .cause = "The message was delivered, but its reply is not UTF-8 or "
                                    "holds a byte that XML forbids."};
        cdc_answer_trouble(to, edition, trouble, answer);
        return;
    }
    g_string_append_printf(xml, "</%s></%s>", operation->result, operation->response);
    soap_answer(to, operation->response_action, span_of_string(xml), answer);
}

void cdc_answer(const SoapReplyTo *to, const CdcEdition *edition, Span reply, HttpAnswer *answer)
{
    answer_with(to, edition, &edition->submit, without_utf8_mark(reply), answer);
}

static void read_submission(const CdcEdition *edition, xmlNode *operation, CdcCall *call)
{
    call->edition = edition;
    call->user_id = soap_child_text(operation, edition->namespace, edition->user_id);
    call->password = soap_child_text(operation, edition->namespace, edition->password);
    if (call->user_id && *call->user_id)
        call->login = (Login){span_of(call->user_id), span_of(call->password)};

    g_autofree char *message =
        soap_child_text(operation, edition->namespace, edition->submit.argument);
    /* People lay their XML out with blanks around the message. */
    call->text = g_string_new(message ? message + strspn(message, " \t\r\n") : "");
    size_t end = call->text->len;
    while (end > 0 && g_ascii_isspace(call->text->str[end - 1]))
        end--;
    size_t line_end = end + strcspn(call->text->str + end, "\r\n");
    g_string_truncate(call->text, line_end + 1);

    /* XML turns each CR into LF unless the sender escaped it. */
    if (!memchr(call->text->str, '\r', end))
        g_strdelimit(call->text->str, "\n", '\r');
}

bool cdc_read(Span body, const char *content_type, bool takes_documents, SoapRequest *request,
              CdcCall *call, HttpAnswer *answer)
{
    size_t most_markup = takes_documents ? SOAP_MARKUP_OF_A_DOCUMENT : SOAP_MARKUP_OF_A_CALL;
    if (!soap_read(body, content_type, most_markup, request, answer))
        return false;
    call->login = (Login){span_of(request->user_id), span_of(request->password)};

    xmlNode *content = request->content;
    bool is_newer = content->ns && g_strcmp0((const char *)content->ns->href, IIS) == 0;
    const CdcEdition *edition = is_newer ? &cdc_2014 : &cdc_2011;
    if (soap_element_is(content, edition->namespace, edition->submit.request)) {
        read_submission(edition, content, call);
        return true;
    }
    if (soap_element_is(content, edition->namespace, edition->test.request)) {
        g_autofree char *echo =
            soap_child_text(content, edition->namespace, edition->test.argument);
        answer_with(&request->reply_to, edition, &edition->test, span_of(echo), answer);
        return false;
    }
    if (!takes_documents)
        cdc_answer_trouble(&request->reply_to, edition,
                           (Trouble){.status = HTTP_NOTFOUND, .cause = CDC_OPERATIONS}, answer);
    return takes_documents;
}

void cdc_call_clear(CdcCall *call)
{
    g_clear_pointer(&call->text, string_free);
    g_clear_pointer(&call->user_id, g_free);
    g_clear_pointer(&call->password, g_free);
}
