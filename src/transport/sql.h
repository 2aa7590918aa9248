/* `Type: SQL`: writes rows to a database's tables. */
#pragma once

#include "transport/transport.h"

extern const Transport sql_transport;
