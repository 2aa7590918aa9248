#include "format/edifact_format.h"
#include "format/file_format.h"
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "format/hl7_xml.h"
#include "format/jsonl_format.h"
#include "format/xml_format.h"

const Format hl7_format = {
    .name = "HL7",
    .ending = ".hl7",
    .media_type = "x-application/hl7-v2+er7",
    .shares_files = true,
    .has_comments = true,
    .uses_charset = true,
    .takes_rules = true,
    .survey = hl7_survey,
    .open = hl7_open,
    .next = hl7_next,
    .close = hl7_close,
    .copy = hl7_copy,
    .write_rejected = hl7_write_rejected,
    .name_place = hl7_name_place,
    .to_xml = hl7_to_xml,
    .from_xml = hl7_from_xml,
    .xml_root = HL7_XML_ROOT,
    .check_path = hl7_check_path,
    .read_field = hl7_read_field,
};

const Format *const formats[] = {&hl7_format,   &xml_format,  &edifact_format,
                                 &jsonl_format, &file_format, NULL};

const Format *format_named(Span name)
{
    const Format *const *format = formats;
    while (*format && !span_is(name, (*format)->name))
        format++;
    return *format;
}
