/* Finds where an XML document ends in a stream of bytes, in linear time and constant memory. It
 * knows comments, CDATA, processing instructions and quoted attributes, but is no parser: what it
 * cuts must still go through xml_parse(). The encoding must keep ASCII as it is, unlike UTF-16. */
#pragma once

#include "util/text.h"

#include <stdint.h>

/* Of "<?xml" and the blank after it. */
#define XML_DECLARATION_START 6

typedef enum {
    XML_CUT_MORE,        /* all the bytes were used, and the document goes on */
    XML_CUT_END,         /* the last byte used closed the root element */
    XML_CUT_INTERRUPTED, /* the root is not closed, and the last XML_DECLARATION_START bytes used,
                            perhaps some in earlier calls, start another document */
} XmlCut;

/* Zero it before each document. */
typedef struct {
    bool has_root; /* it has begun; until then there were only blanks, comments and the like */
    bool broken;   /* no more bytes can make it well-formed, so a listener need not wait for them */

    /* The rest is private. */
    bool declared;
    bool is_end_tag;
    int state;
    char quote;
    char last;
    char initial; /* of the tag's name */
    char root_initial;
    unsigned run;
    uint64_t name;
    uint64_t root_name;
    uint64_t depth;
    uint64_t open_roots;
} XmlCutter;

/* Takes the next bytes, of which it sets how many it `used`. Blanks and a byte order mark may stand
 * before a document. What follows the root element, such as a line end, is left for the next. */
XmlCut xml_cut(XmlCutter *cutter, Span bytes, size_t *used);
