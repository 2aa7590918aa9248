/* The control id, type and ordering key of an HL7 message. */
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "util/take.h"

/* In bytes. HL7 allows a control id 199 characters. */
enum {
    MAX_CONTROL_ID = 1024,
    MAX_TYPE = 32,
    MAX_KEY_PART = 256,
};

#define BEFORE_AUTHORITY "^^^"

static Span at_most(Span text, size_t length)
{
    return (Span){text.data, MIN(text.length, length)};
}

static void set_label(char **label, Span text)
{
    g_free(*label);
    *label = g_utf8_make_valid(text.data, (gssize)text.length);
}

/* Written with the usual delimiters, so that a patient has one key whichever a message uses. */
static void set_ordering_key(char **label, Span identifiers, Hl7Delimiters delimiters)
{
    while (identifiers.length && identifiers.data[0] == delimiters.repeat)
        identifiers = span_from(identifiers, 1);
    Span id = at_most(hl7_component(identifiers, delimiters, 1), MAX_KEY_PART);
    Span authority = at_most(hl7_component(identifiers, delimiters, 4), MAX_KEY_PART);
    if (!id.length)
        return;

    char key[MAX_KEY_PART + sizeof BEFORE_AUTHORITY + MAX_KEY_PART];
    char *end = mempcpy(key, id.data, id.length);
    if (authority.length)
        end = stpcpy(end, BEFORE_AUTHORITY);
    for (size_t i = 0; i < authority.length; i++)
        *end++ = (char)(authority.data[i] == delimiters.subcomponent ? '&' : authority.data[i]);
    set_label(label, (Span){key, (size_t)(end - key)});
}

void hl7_label(Message *message, Span text)
{
    Span header = hl7_find_segment(text, "MSH");
    Hl7Delimiters delimiters = hl7_delimiters(header);
    Span type = span_trim(hl7_component(hl7_field(header, delimiters, 9), delimiters, 1));
    Span patient = hl7_find_segment(text, "PID");
    set_label(&message->control_id, at_most(hl7_field(header, delimiters, 10), MAX_CONTROL_ID));
    set_label(&message->type, at_most(type, MAX_TYPE));
    set_ordering_key(&message->ordering_key, hl7_field(patient, delimiters, 3), delimiters);
}
