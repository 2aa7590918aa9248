/* Whom a libcurl handle trusts, who it says it is, and which handshakes it may resume. */
#pragma once

#include "transport/transport.h"

#include <curl/curl.h>

/* Whether the CA file loads. */
bool tls_check(const Destination *destination, const char **key, GError **error);

/* The handshakes that can be resumed with one destination, while its trust and its identity stay as
 * they are. Those used most lately outlast the handles that made them. */
typedef struct TlsCache TlsCache;

/* What happened in a handshake that libcurl does not tell. */
typedef struct {
    bool certificate_asked;
    const char *distrust; /* why the server's certificate failed verification, or NULL */
} Handshake;

/* Sets a new handle's TLS options. `destination` must outlive the handle. Release the result after
 * cleaning the handle up. Each handshake is noted in `*handshake`. */
TlsCache *tls_attach(CURL *curl, const Destination *destination, Handshake *handshake);
void tls_release(TlsCache *cache);
