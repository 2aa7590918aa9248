/* The keys that say who may reach a listener, and the files that they name. */
#pragma once

#include "config/fields.h"

FieldParser field_networks;    /* GArray * */
FieldParser field_authorities; /* STACK_OF(X509) * */

/* Reads `Server Certificate` and `Server Key`, if they are set. `*key` names the one at fault. */
bool listening_read_certificate(const Sketch *first, const char **key, GError **error);

void listening_unset_strings(Access *access);
void listening_clear(Access *access);
