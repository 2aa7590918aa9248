/* The SOAP transports: one piece of code, and a row for each dialect. */
#pragma once

#include "transport/payload.h"

typedef enum {
    SOAP_12,
    SOAP_11,
    SOAP_12_AS_TEXT_XML, /* a 1.2 envelope under 1.1's Content-Type */
} SoapVersion;

/* What is undone in the reply's text, after XML's own escaping. */
typedef enum {
    DECODING_NONE,
    DECODING_FORM, /* only if it starts with MSH%7C */
    DECODING_AMPERSANDS,
    DECODING_BASE64,
} Decoding;

/* `header` and `body` are XML in which these marks stand for values:
 *
 *   {U} User Id       {O} Other Id         {T} the message's type   {N} a new nonce
 *   {P} Password      {D} Destination Id   {I} a new UUID           {C} the time now
 *   {F} Facility Id   {M} the message      {H} 32 new hex digits */
typedef struct {
    const char *action; /* for HTTP's headers, or NULL */
    const char *header; /* or NULL */
    const char *body;
} SoapCall;

/* What a connectivity test asks the server to repeat. */
#define SOAP_ECHO "smm-connectivity-test"

typedef struct SoapTest {
    SoapCall call;
    const char *shown; /* by passing, and what is not */
    const struct SoapTest *next;
} SoapTest;

typedef struct {
    SoapVersion version;
    SoapCall submit;
    const char *query_body; /* for a QBP, or NULL if that is no different */
    Encoding encoding;
    const char *reply_element;
    Decoding decoding;
    const SoapTest *test; /* or NULL */
} SoapDialect;

extern const Transport soap_transports[];
extern const size_t soap_transport_count;

/* The functions of every row. */
bool soap_check(const Destination *destination, const char **key, GError **error);
Session *soap_open(const SessionOptions *options);
Contact soap_contact(Session *session);
