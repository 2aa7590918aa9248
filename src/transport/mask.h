/* Makes a server's words fit for the log. */
#pragma once

#include "transport/transport.h"

/* The start of `text`, with *** for the password, for Other Id (a second password to some), and for
 * each word or number that also occurs in `message` or in the secret parts of the destination's
 * addresses. Both spans are UTF-8. */
char *mask_private_words(Span text, Span message, const Destination *destination);
