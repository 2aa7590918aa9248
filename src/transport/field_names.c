#include "transport/field_names.h"

#define MOST_DIGITS 6

static const struct {
    const char *segment;
    unsigned number;
    const char *name;
} fields[] = {
    {"MSH", 0, "message header"},
    {"MSH", 3, "sending application"},
    {"MSH", 4, "sending facility"},
    {"MSH", 5, "receiving application"},
    {"MSH", 6, "receiving facility"},
    {"MSH", 7, "message date"},
    {"MSH", 9, "message type"},
    {"MSH", 10, "control id"},
    {"MSH", 11, "processing id"},
    {"MSH", 12, "HL7 version"},
    {"MSH", 21, "message profile"},
    {"MSH", 22, "responsible organization"},
    {"PID", 0, "patient section"},
    {"PID", 3, "patient identifier"},
    {"PID", 5, "patient name"},
    {"PID", 6, "mother's maiden name"},
    {"PID", 7, "birth date"},
    {"PID", 8, "sex"},
    {"PID", 10, "race"},
    {"PID", 11, "address"},
    {"PID", 13, "phone number"},
    {"PID", 15, "language"},
    {"PID", 22, "ethnic group"},
    {"PID", 24, "multiple birth indicator"},
    {"PID", 25, "birth order"},
    {"PID", 29, "death date"},
    {"PID", 30, "death indicator"},
    {"PD1", 3, "primary facility"},
    {"PD1", 11, "reminder preference"},
    {"PD1", 12, "protection indicator"},
    {"PD1", 13, "protection date"},
    {"PD1", 16, "registry status"},
    {"PD1", 17, "registry status date"},
    {"NK1", 0, "next of kin"},
    {"NK1", 2, "name of next of kin"},
    {"NK1", 3, "relationship"},
    {"NK1", 4, "address of next of kin"},
    {"NK1", 5, "phone number of next of kin"},
    {"PV1", 2, "patient class"},
    {"PV1", 20, "financial class"},
    {"ORC", 0, "order section"},
    {"ORC", 1, "order control"},
    {"ORC", 2, "placer order number"},
    {"ORC", 3, "filler order number"},
    {"ORC", 10, "person who entered the order"},
    {"ORC", 12, "ordering provider"},
    {"ORC", 17, "entering organization"},
    {"RXA", 0, "vaccination section"},
    {"RXA", 3, "vaccination date"},
    {"RXA", 4, "vaccination end date"},
    {"RXA", 5, "vaccine code"},
    {"RXA", 6, "amount given"},
    {"RXA", 7, "unit of the amount"},
    {"RXA", 9, "information source"},
    {"RXA", 10, "administering provider"},
    {"RXA", 11, "vaccination location"},
    {"RXA", 15, "lot number"},
    {"RXA", 16, "expiration date"},
    {"RXA", 17, "manufacturer"},
    {"RXA", 18, "refusal reason"},
    {"RXA", 20, "completion status"},
    {"RXA", 21, "action code"},
    {"RXR", 0, "route section"},
    {"RXR", 1, "route"},
    {"RXR", 2, "body site"},
    {"OBX", 0, "observation"},
    {"OBX", 2, "value type"},
    {"OBX", 3, "observation code"},
    {"OBX", 4, "observation group"},
    {"OBX", 5, "observation value"},
    {"OBX", 11, "observation status"},
    {"OBX", 14, "observation date"},
    {"OBX", 17, "observation method"},
    {"QPD", 0, "query section"},
    {"QPD", 1, "query name"},
    {"QPD", 2, "query tag"},
    {"QPD", 3, "patient identifier"},
    {"QPD", 4, "patient name"},
    {"QPD", 5, "mother's maiden name"},
    {"QPD", 6, "birth date"},
    {"QPD", 7, "sex"},
    {"QPD", 8, "address"},
    {"QPD", 9, "phone number"},
    {"QPD", 10, "multiple birth indicator"},
    {"QPD", 11, "birth order"},
    {"RCP", 1, "query priority"},
    {"RCP", 2, "limit on records"},
};

static const struct {
    const char *code;
    const char *text;
    const char *meaning;
    const char *predicate; /* to follow a field's name, if the error is about one */
} errors[] = {
    {"0", "Message accepted", "the registry made a remark without words", NULL},
    {"100", "Segment sequence error", "a segment is missing or out of order",
     "is missing or out of order"},
    {"101", "Required field missing", "a required field is missing", "is missing"},
    {"102", "Data type error", "a value is not valid", "is not valid"},
    {"103", "Table value not found", "a code is unknown to the registry",
     "is unknown to the registry"},
    {"104", "Value too long", "a value is too long", "is too long"},
    {"200", "Unsupported message type", "the registry does not take this type of message", NULL},
    {"201", "Unsupported event code", "the registry does not take this event code", NULL},
    {"202", "Unsupported processing id", "the registry does not take this processing id", NULL},
    {"203", "Unsupported version id", "the registry does not take this version of HL7", NULL},
    {"204", "Unknown key identifier", "the registry has no such record", "matches no record"},
    {"205", "Duplicate key identifier", "the registry has this record already",
     "is in use already"},
    {"206", "Application record locked", "the record was locked at the registry", NULL},
    {"207", "Application internal error", "the registry had an internal error", NULL},
};

unsigned field_number(Span digits)
{
    unsigned number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (i == MOST_DIGITS || !g_ascii_isdigit(digits.data[i]))
            return 0;
        number = number * 10 + (unsigned)g_ascii_digit_value(digits.data[i]);
    }
    return number;
}

const char *field_name(Span segment, unsigned field)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].number == field && span_is(segment, fields[i].segment))
            return fields[i].name;
    return NULL;
}

bool standard_error_explain(GString *out, Span error, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        bool is_text = error.length == strlen(errors[i].text) &&
                       g_ascii_strncasecmp(error.data, errors[i].text, error.length) == 0;
        if (!is_text && !span_is(error, errors[i].code))
            continue;
        if (name && errors[i].predicate)
            g_string_append_printf(out, "%s %s", name, errors[i].predicate);
        else
            g_string_append(out, errors[i].meaning);
        return true;
    }
    return false;
}
