/* A request that is renamed while it waits keeps its job, so that it is not sent twice. */
#pragma once

#include "spool/listing.h"

/* Moves each job whose request is gone, and that is not being sent, to the listed name that its
 * request now has, if any. */
bool adopt_renamed_requests(Spool *spool, const Listing *listing, GError **error) MUST_CHECK;
