/* The one way in which smm parses an XML document into a tree. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <libxml/parser.h>
#include <libxml/tree.h>

#define XML_MAX_DEPTH 256
#define XML_MAX_ATTRIBUTES 1000 /* of one element; also the namespaces declared around it */
#define XML_MAX_NAMES 100000 /* different ones; libxml2 also counts values of up to three bytes */

/* What libxml2 passes to a handler of errors. */
#if LIBXML_VERSION >= 21200
typedef const xmlError XmlProblem;
#else
typedef xmlError XmlProblem;
#endif

/* Reads nothing but `text`, prints nothing, and refuses a DOCTYPE. CDATA becomes plain text. `url`
 * is the base for relative references, as in a stylesheet, and may be NULL. The error starts with
 * "line N: ", and holds no content beyond the name in a tag. */
xmlDoc *xml_parse(Span text, const char *url, GError **error);

/* Checks all of `text` in the same way, but keeps only the root element, with nothing in it. */
xmlDoc *xml_parse_root(Span text, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
