/* The sources that read frames from a socket. */
#pragma once

#include "source/framing.h"

extern const Source mllp_source;
extern const Framing mllp_framing;

/* XML documents, end to end. */
extern const Source tcp_source;
extern const Framing tcp_framing;
