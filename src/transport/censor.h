/* Hides a connection's passwords in any text, and leaves the rest as it is. */
#pragma once

#include "transport/transport.h"

typedef struct Censor Censor;

/* For each Destination's Password and Other Id, and the secrets in its URL and Proxy. */
Censor *censor_new(const Destination *const *destinations, size_t count);
void censor_free(Censor *censor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Censor, censor_free)

/* `text` with *** for each: in any letter case, and also if escaped for HL7, XML or a URL. Any
 * thread may call. */
GString *censor_apply(const Censor *censor, Span text);
