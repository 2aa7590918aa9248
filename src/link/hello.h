/* The first frame from each end of a link. */
#pragma once

#include "format/format.h"
#include "link/frame.h"
#include "listen/access.h"

#define LINK_VERSION 1

typedef struct {
    bool sends;   /* rather than receives */
    bool is_test; /* the caller only wants to know that it would be let in */
    int64_t timeout;
    Span format;  /* empty if only the packets can tell */
    Span charset; /* empty if the format has none */
    Span site;
    Span password;
} Hello;

/* For a folder. It points to its arguments. */
Hello hello_of(bool sends, const Format *format, const char *charset, int64_t timeout);

GString *hello_write(const Hello *hello);

/* The hello points into `body`. */
bool hello_read(Span body, Hello *hello, GError **error) MUST_CHECK;

/* Whether two folders read messages alike. If not, the error names both values. */
bool hellos_agree(const Hello *own, const Hello *peer, GError **error) MUST_CHECK;
