#include "transport/transport.h"

#include "transport/mllp.h"
#include "transport/soap.h"

#include <curl/curl.h>
#include <libxml/parser.h>

void transports_init(void)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        g_error("cannot start libcurl: %s", curl_easy_strerror(code));
    xmlInitParser();
}

const Transport *transport_at(size_t index)
{
    if (index < soap_transport_count)
        return &soap_transports[index];
    return index == soap_transport_count ? &mllp_transport : NULL;
}
