/* `Type: MLLP`: HL7 in frames on a socket, plain or inside TLS. */
#pragma once

#include "transport/transport.h"

extern const Transport mllp_transport;
