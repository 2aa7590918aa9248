/* The server's side of the CDC's web services for immunization registries, of 2011 and 2014. */
#pragma once

#include "source/soap_server.h"

/* The names in an operation. */
typedef struct {
    const char *name;
    const char *request;
    const char *argument;
    const char *response;
    const char *result;
    const char *action;
    const char *response_action;
} CdcOperation;

typedef struct {
    const char *year;
    const char *namespace;
    const char *user_id; /* the names of a submission's other arguments */
    const char *password;
    const char *facility_id;
    CdcOperation submit;
    CdcOperation test;
    bool faults_have_reasons;
} CdcEdition;

extern const CdcEdition cdc_2011, cdc_2014;

/* A message that was submitted. It starts zeroed. */
typedef struct {
    const CdcEdition *edition; /* NULL if the request is some other document */
    GString *text;             /* UTF-8, with CR between segments */
    Login login;               /* from its arguments, or else a UsernameToken; may be empty */
    char *user_id;
    char *password;
} CdcCall;

/* True for a submission, and for any other document if it `takes_documents`. Otherwise `answer` is
 * complete: a fault, or the echo of a connectivity test. */
bool cdc_read(Span body, const char *content_type, bool takes_documents, SoapRequest *request,
              CdcCall *call, HttpAnswer *answer) MUST_CHECK;
void cdc_call_clear(CdcCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CdcCall, cdc_call_clear)

/* Answers a submission with HL7 in UTF-8. */
void cdc_answer(const SoapReplyTo *to, const CdcEdition *edition, Span reply, HttpAnswer *answer);

/* 401 and 403 become a SecurityFault, 404 an UnsupportedOperationFault, and 413 a
 * MessageTooLargeFault. With no `edition`, the fault has no detail. */
void cdc_answer_trouble(const SoapReplyTo *to, const CdcEdition *edition, Trouble trouble,
                        HttpAnswer *answer);

#define CDC_OPERATIONS                                                                             \
    "The operations are submitSingleMessage and connectivityTest in urn:cdc:iisb:2011, and "       \
    "SubmitSingleMessageRequest and ConnectivityTestRequest in urn:cdc:iisb:2014."
