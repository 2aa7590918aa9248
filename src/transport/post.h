/* The HTTP transports without an envelope. */
#pragma once

#include "transport/transport.h"

/* A form; or the bare message, with the credentials in headers. */
extern const Transport post_transport;

/* The bare message, and no credentials. */
extern const Transport raw_transport;
