/* The body of a request: a message, encoded, between two fixed texts. Encoding can make text five
 * times as long, so it is done a slice at a time. */
#pragma once

#include "transport/http.h"

typedef enum {
    /* These carry the message in UTF-8. */
    ENCODING_XML,        /* CR as a reference, so that the server's parser sees CR */
    ENCODING_XML_RAW_CR, /* with this and the next two, it sees LF */
    ENCODING_XML_LF,
    ENCODING_CDATA,
    ENCODING_FORM,

    /* These carry its own bytes. */
    ENCODING_BASE64,
    ENCODING_NONE,
} Encoding;

/* The owner sets `encoding` and writes `before` and `after`. */
typedef struct {
    Encoding encoding;
    GString *before;
    GString *after;

    Span text;
    size_t encoded; /* how much of it has been in a piece */
    GString *piece;
} Payload;

Payload payload_new(Encoding encoding);
void payload_free(Payload *payload);

/* Goes through the whole body once, to learn its length and that the encoding can carry it. `utf8`
 * is what message_as_utf8() gave. Fills in the content of `*body`, which has none yet; that is good
 * until payload_forget(). */
MUST_CHECK bool payload_prepare(Payload *payload, const Message *message, Span utf8, HttpBody *body,
                                GError **error);

/* Empties it for the next request. */
void payload_forget(Payload *payload);

void payload_append_form(GString *out, Span text);
void payload_append_base64(GString *out, Span bytes);

/* Undoes payload_append_form(). False if a % starts no escape; that is appended as it is. */
bool payload_decode_form(GString *out, Span text);
