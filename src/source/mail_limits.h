/* Parses a mail within limits. GMime has few of its own: a header can take a hundred times its size
 * in memory, and groups nested in an address overflow the stack. */
#pragma once

#include <gmime/gmime.h>

#define MAIL_MOST_PARTS 1000
#define MAIL_MOST_DEPTH 30
#define MAIL_MOST_HEADERS 10000         /* of all its parts together */
#define MAIL_MOST_HEADER_KILOBYTES 1024 /* likewise */
#define MAIL_TOO_MANY_PARTS "it has over " G_STRINGIFY(MAIL_MOST_PARTS) " parts"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GMimeMessage, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GMimeStream, g_object_unref)

/* What the headers of one mail, and of those inside it, have used up. Starts as {0}. */
typedef struct {
    unsigned count;
    size_t bytes;
} HeaderTally;

/* The result holds a reference to `bytes`. If it is NULL, `*fault` is a lasting text of why. */
GMimeMessage *mail_parse(GByteArray *bytes, HeaderTally *tally, const char **fault);
