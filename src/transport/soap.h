/* The SOAP transports: one piece of code, and a row for each dialect. */
#pragma once

#include "transport/transport.h"

typedef struct {
    const char *const *headers; /* of HTTP; ends with NULL */

    /* The whole request. {U}, {P} and {F} stand for User Id, Password and Facility Id, and {M},
     * which occurs once, for the message. */
    const char *request;

    const char *reply_element;
    bool reply_may_be_form_encoded;
} SoapDialect;

extern const Transport soap_transports[];
extern const size_t soap_transport_count;
