/* What every transport needs to know of the message in its hands. */
#pragma once

#include "transport/transport.h"

ParcelId parcel_id(const Parcel *parcel);

static inline Span span_of_id(const ParcelId *id)
{
    return (Span){(const char *)id, sizeof *id};
}

/* Its message as a file would hold it, and a name for that file. */
GString *parcel_as_file(const Parcel *parcel);
char *parcel_file_name(const Parcel *parcel, const Destination *destination);

/* Whether that file starts with a byte order mark. If not, it is just the message's text. */
bool parcel_needs_mark(const Parcel *parcel);

/* Its lasting id, written as a UUID. */
char *parcel_uuid(const Parcel *parcel, const Destination *destination);

/* Its media type, with the charset if it is text. */
char *parcel_content_type(const Parcel *parcel);

/* NULL if it is not text. */
const char *parcel_charset(const Parcel *parcel);

/* False, having rejected it, if the destination's transport cannot carry its format. */
bool parcel_admit(Parcel *parcel, const Destination *destination);
