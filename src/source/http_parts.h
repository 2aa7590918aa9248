/* Reading the parts of an HTTP request, and the answer to it as data. */
#pragma once

#include "listen/access.h"

#include <event2/http.h>

/* Those that libevent does not name. */
enum {
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_UNSUPPORTED_MEDIA = 415,
    STATUS_REJECTED = 422,
    STATUS_BAD_GATEWAY = 502,
    STATUS_GATEWAY_TIMEOUT = 504,
};

#define WRONG_LOGIN "The user name or the password is wrong, or this sender is not allowed here."

/* Why a request is not served, as plain HTTP would put it. Each protocol has its way to say so. */
typedef struct {
    int status;
    const char *cause;
    size_t size; /* with 413 */
    size_t max_size;
} Trouble;

/* It starts zeroed. */
typedef struct {
    int status;
    const char *type;
    GString *body;
} HttpAnswer;

/* Returns its body, which is empty, to be written. */
GString *http_answer_begin(HttpAnswer *answer, int status, const char *type);
void http_answer_trouble(HttpAnswer *answer, Trouble trouble);
void http_answer_clear(HttpAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpAnswer, http_answer_clear)

/* Any `header` below may be NULL. */

/* Whether a Content-Type starts with `type`, in any letter case. */
bool http_type_is(const char *header, const char *type);

/* The name in a Content-Disposition, or else the last part of `path`; NULL if there is none. */
char *http_file_name(const char *header, const char *path);

/* Decodes a Basic Authorization into `room`, to which `login` then points. */
bool http_basic_login(const char *header, GString *room, Login *login);

/* Whether `bytes` start with a byte order mark, which outranks any declared charset. */
bool http_has_mark(Span bytes);

/* `bytes` in UTF-8; NULL if they are not in `charset`. */
GString *http_decode(Span bytes, const char *charset, GError **error);

/* Marks UTF-8 text as such unless it is ASCII, so that no format takes it for another charset. */
void http_mark_utf8(GString *text);

/* The form that `Type: POST` sends. It starts zeroed, and a field that is absent stays NULL. */
typedef struct {
    GString *user_id;
    GString *password;
    GString *message;
} Form;

/* Goes by the first field's name, since many senders call any body a form. */
bool form_is_in(Span body);
bool form_read(Span body, Form *form, GError **error) MUST_CHECK;
void form_clear(Form *form);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)
