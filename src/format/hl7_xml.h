/* The XML form of HL7, for its entry in the format table. */
#pragma once

#include "format/format.h"

#define HL7_XML_ROOT "HL7"

xmlDoc *hl7_to_xml(const Message *message, GError **error);
Message *hl7_from_xml(xmlDoc *tree, GError **error);
