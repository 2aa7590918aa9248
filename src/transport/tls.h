/* Whom a libcurl handle trusts, who it says it is, and which handshakes it may resume. */
#pragma once

#include "transport/transport.h"

#include <curl/curl.h>

/* Whether the CA file, the certificate and the key load, and the last two match. */
bool tls_check(const Destination *destination, const char **key, GError **error);

/* The handshakes that can be resumed with one destination, while its files stay as they are. They
 * outlast the handles that made them. */
typedef struct TlsCache TlsCache;

/* Sets a new handle's TLS options. Release the result after cleaning the handle up.
 * `*certificate_asked` is set whenever a server asks for a client certificate. */
TlsCache *tls_attach(CURL *curl, const Destination *destination, bool *certificate_asked);
void tls_release(TlsCache *cache);
