/* A document, as XML, in the body of a plain SOAP envelope. */
#pragma once

#include "transport/transport.h"

extern const Transport soap_document_transport;
