/* `Type: MAIL`: each message as a mail of its own. The server's taking it is acceptance. */
#pragma once

#include "transport/transport.h"

extern const Transport mail_transport;
