/* Hides a connection's passwords in any text, and leaves the rest as it is. */
#pragma once

#include "util/text.h"

typedef struct Censor Censor;

/* For each Destination's Password and Other Id, and the secrets in its URL and Proxy. */
Censor *censor_new(const GPtrArray *destinations);
void censor_free(Censor *censor);

/* `text` with *** for each: in any letter case, and also if escaped for HL7, XML or a URL. Any
 * thread may call. */
GString *censor_apply(const Censor *censor, Span text);
