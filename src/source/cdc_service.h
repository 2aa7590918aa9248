/* The server's side of the CDC's 2011 web service for immunization registries, in SOAP 1.2. */
#pragma once

#include "listen/https_listener.h"

typedef struct {
    const char *user_id;
    const char *password;
    size_t max_message_size; /* more gets a MessageTooLargeFault */

    /* Gets each message sent with these credentials: UTF-8, with CR between segments, good only
     * during the call. Must see to one cdc_service_answer() or https_reply(), now or later. */
    void (*submit)(HttpsExchange *exchange, Span message, void *owner);
    void *owner;
} CdcAccount;

typedef struct {
    const CdcAccount *accounts;
    size_t account_count;
} CdcService;

/* An HttpsHandler whose owner is a CdcService. Answers connectivityTest and every fault itself. */
void cdc_service_handle(HttpsExchange *exchange, Span request, void *service);

/* Ends a submitSingleMessage exchange with an HL7 reply in UTF-8. */
void cdc_service_answer(HttpsExchange *exchange, Span reply);
