/* Makes a mail of a message. */
#pragma once

#include "transport/transport.h"

/* Whether each pair of braces in `Mail Subject` or `Mail File Name` names a label. The error is a
 * predicate. */
bool mail_pattern_check(const char *pattern, GError **error);

/* The addresses in `Mail To`, unchecked. */
GStrv mail_recipients(const Destination *destination);

/* Appends the whole mail, in lines that end in CRLF. `id` is from parcel_uuid(). */
void mail_write(GString *out, const Parcel *parcel, const Destination *destination, const char *id);
