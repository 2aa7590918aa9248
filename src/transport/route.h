/* `Type: ROUTE`: puts each message in the trays of its parcel's targets, exactly once. */
#pragma once

#include "transport/transport.h"

extern const Transport route_transport;
