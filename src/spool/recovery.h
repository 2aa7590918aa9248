/* Opening the spool, which is the same after a clean stop, a crash, a power cut or a disk error. */
#pragma once

#include "spool/spool.h"

/* Opens every place and the ledger, and finishes the renames that were cut short. A ledger that is
 * open already is kept, with whatever it could not write. */
bool spool_recover(Spool *spool, GError **error) MUST_CHECK;
