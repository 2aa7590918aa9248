/* Turns the tree that a stylesheet made into a message. Errors are predicates of the stylesheet,
 * and hold no content. */
#pragma once

#include "format/format.h"

#include <libxslt/xsltInternals.h>

typedef struct {
    xsltStylesheet *style;
    size_t largest;
} Output;

/* Whether smm can do what xsl:output asks. */
bool output_check(const Output *output, GError **error);

/* Takes the tree over. */
Message *result_to_message(const Output *output, xmlDoc *tree, GError **error);
