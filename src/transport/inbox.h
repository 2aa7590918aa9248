/* What a folder with a source and no `Type` does with a message: it leaves it in request/. */
#pragma once

#include "transport/transport.h"

extern const Transport inbox_transport;
