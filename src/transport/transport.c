#include "transport/transport.h"

#include "format/hl7_format.h"
#include "transport/amqp_transport.h"
#include "transport/link.h"
#include "transport/mllp.h"
#include "transport/post.h"
#include "transport/route.h"
#include "transport/smtp.h"
#include "transport/soap.h"
#include "transport/soap_document.h"
#include "transport/sql.h"

#include <curl/curl.h>
#include <libxml/parser.h>

bool transport_carries_hl7(const Format *format)
{
    return format == &hl7_format;
}

bool transport_check_format(const Transport *transport, const Format *format, GError **error)
{
    return !transport->carries || transport->carries(format) ||
           fail(error, "Type %s cannot carry %s messages", transport->name, format->name);
}

void transports_init(void)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        g_error("cannot start libcurl: %s", curl_easy_strerror(code));
    xmlInitParser();
}

const Transport *transport_at(size_t index)
{
    static const Transport *const others[] = {
        &post_transport,          &raw_transport,  &mllp_transport,
        &soap_document_transport, &mail_transport, &route_transport,
        &sql_transport,           &link_transport, &amqp_transport};
    if (index < soap_transport_count)
        return &soap_transports[index];
    index -= soap_transport_count;
    return index < G_N_ELEMENTS(others) ? others[index] : NULL;
}

const char *transport_name_at(size_t index)
{
    const Transport *transport = transport_at(index);
    return transport ? transport->name : NULL;
}
