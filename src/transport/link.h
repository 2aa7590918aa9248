/* `Type: SMM`: the sending end of the link. */
#pragma once

#include "transport/transport.h"

extern const Transport link_transport;
