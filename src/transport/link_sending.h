/* Sends parcels over the link: small ones in packets, and large ones in pieces. */
#pragma once

#include "transport/transport.h"

/* As Transport.deliver. */
void link_send(const SessionOptions *options, Parcel *const *parcels, size_t count);
