/* A yes-or-no question about a document, in XPath 1.0. Names have no prefix and match in any
 * namespace; namespace-uri() still tells them apart. Errors are predicates, without content. */
#pragma once

#include "format/format.h"

typedef struct Question Question;
typedef struct Witness Witness;

Question *question_new(const char *expression, GError **error);
void question_free(Question *question);

/* Hides the namespaces of the tree until it is freed. `size` is that of the message. */
Witness *witness_new(xmlDoc *tree, size_t size);
void witness_free(Witness *witness);

/* Threads may share a question. */
bool question_ask(const Question *question, Witness *witness, bool *yes, GError **error);
