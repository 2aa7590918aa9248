/* Describes one of the CDC's services, as smm offers it, in one self-contained WSDL. */
#pragma once

#include "source/cdc_service.h"

/* `address` may be any UTF-8. */
void cdc_wsdl_append(GString *out, const CdcEdition *edition, const char *address);
