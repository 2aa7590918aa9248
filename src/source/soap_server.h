/* A server's side of SOAP 1.1 and 1.2, with WS-Addressing and WS-Security's UsernameToken. */
#pragma once

#include "source/http_parts.h"

#include <libxml/tree.h>

/* How to answer a request. It outlasts the request's tree as a plain copy. */
typedef struct {
    bool is_soap_11;
    bool is_addressed;
    char message_id[512]; /* may be empty */
} SoapReplyTo;

/* It starts zeroed. */
typedef struct {
    SoapReplyTo reply_to;
    xmlDoc *tree;
    xmlNode *content; /* the Body's one element */
    char *user_id;    /* from a UsernameToken; NULL if there is none */
    char *password;
} SoapRequest;

/* Tags and attributes together, which bounds the size of the tree. */
#define SOAP_MARKUP_OF_A_CALL 10000
#define SOAP_MARKUP_OF_A_DOCUMENT 500000

/* If it fails, `answer` is the fault. `content_type` may be NULL. */
bool soap_read(Span body, const char *content_type, size_t most_markup, SoapRequest *request,
               HttpAnswer *answer) MUST_CHECK;
void soap_request_clear(SoapRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SoapRequest, soap_request_clear)

bool soap_element_is(const xmlNode *element, const char *namespace, const char *name);

/* The text of the first such child; NULL if there is none. */
char *soap_child_text(xmlNode *parent, const char *namespace, const char *name);

/* Appends `element` in UTF-8, having given it every namespace that it inherits: values, such as
 * those of xsi:type, may use prefixes that no name does. The envelope's own is left out if unused.
 */
void soap_append_element(GString *out, xmlNode *element);

/* If `root` is an envelope, the first element in its Body, or NULL; otherwise itself. */
xmlNode *soap_unwrap(xmlNode *root);

/* `action` is for WS-Addressing, and `content` is XML. */
void soap_answer(const SoapReplyTo *to, const char *action, Span content, HttpAnswer *answer);

/* `detail` is XML, and may be empty. */
void soap_answer_fault(const SoapReplyTo *to, Trouble trouble, Span detail, HttpAnswer *answer);
