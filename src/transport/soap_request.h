/* Turns a dialect's call into HTTP headers and an envelope. */
#pragma once

#include "transport/soap.h"

/* As http_open() takes them. */
GStrv soap_request_headers(SoapVersion version, const SoapCall *call);

/* The declaration and the opening tag, which defines the prefix "soap". */
const char *soap_request_start(SoapVersion version);

/* Writes the envelope into the payload's `before` and, from {M} on, its `after`. `message` is
 * UTF-8. Returns NULL, or the name of a value that XML cannot hold: a config key, or MSH-9. */
const char *soap_request_write(const SoapCall *call, const Destination *destination, Span message,
                               Payload *payload);

/* MSH-9.1 for part 1, and so on. */
Span soap_request_type(Span message, unsigned part);
