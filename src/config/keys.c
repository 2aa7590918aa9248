#include "config/keys.h"

#include "config/fields.h"
#include "config/words.h"

#define DESTINATION(field) KEY_OF_DESTINATION, offsetof(Destination, field)
#define FOLDER(field) KEY_OF_FOLDER, offsetof(Settings, field)
#define UNSUPPORTED(name)                                                                          \
    {                                                                                              \
        name, .parse = field_unsupported                                                           \
    }

static const Key keys[] = {
    {"Label", field_label, DESTINATION(label), NULL},
    {"Type", field_transport, DESTINATION(transport), NULL},
    {"URL", field_text, DESTINATION(url), NULL},
    {"User Id", field_text, DESTINATION(user_id), NULL},
    {"Password", field_password, DESTINATION(password), NULL},
    {"Password File", field_password_file, DESTINATION(password), NULL},
    {"Facility Id", field_text, DESTINATION(facility_id), NULL},
    {"CA File", field_path, DESTINATION(ca_file), NULL},
    {"Client Certificate", field_pinned_path, DESTINATION(client_certificate), NULL},
    {"Client Key", field_pinned_path, DESTINATION(client_key), NULL},
    {"Proxy", field_text, DESTINATION(proxy), NULL},
    {"Timeout", field_timeout, DESTINATION(timeout), "120s"},
    {"Match Control Id", field_yes_no, DESTINATION(match_control_id), "yes"},
    {"Ack Type", field_ack_type, .flags = KEY_NOT_EMPTY},
    {"Transfer Type", field_transfer_type, .flags = KEY_NOT_EMPTY},

    {"Format", field_format, FOLDER(format), NULL},
    {"Charset", field_charset, FOLDER(charset), "UTF-8"},
    {"Max Message Size", field_message_size, FOLDER(max_message_size), "16M"},
    {"Settle Time", field_duration, FOLDER(settle_time), NULL},
    {"Retry Schedule", field_schedule, FOLDER(retry_schedule),
     "30s, 1m, 2m, 4m, 8m, 16m, 30m, 1h, 2h, 4h, 8h, 12h, 1d"},

    /* These mean nothing to the types that smm has. */
    {.name = "Purpose"},
    {.name = "Other Id"},
    {.name = "Destination Id"},
    {.name = "Key Store Password"},
    {.name = "Authentication Method"},
    {.name = "Set FieldName USERID"},
    {.name = "Set FieldName PASSWORD"},
    {.name = "Set FieldName FACILITYID"},
    {.name = "Set FieldName OTHERID"},
    {.name = "Set FieldName MESSAGEDATA"},
    {.name = "Strip XML"},
    {.name = "Deduplicate"},

    /* These belong to the test tool that came with the Java SMM. */
    {.name = "Bad User Id"},
    {.name = "Bad Password"},
    {.name = "Bad Facility Id"},
    {.name = "AART Public Id Code"},
    {.name = "AART Access Passcode"},
    {.name = "TCH Forecast Tester Software Id"},
    {.name = "TCH Forecast Tester Task Group Id"},
    {.name = "Query Response Fields Not Returned"},
    {"Assessment Transformations", .flags = KEY_LIST},
    {"Cause Issues", .flags = KEY_LIST},
    {"Scenario Transform for", .flags = KEY_LIST | KEY_NAMED},
    {"Test Case Transform for", .flags = KEY_LIST | KEY_NAMED},

    {"Custom Transformations", field_unsupported, .flags = KEY_LIST},
    {"Routes", field_unsupported, .flags = KEY_LIST},
    {"Disable Certificate Check", .parse = field_unsupported_if_on},
    {"Concurrency", .parse = field_unsupported_unless_one},
    {"Batch Size", .parse = field_unsupported_unless_one},
    UNSUPPORTED("RXA Filter Facility Id"),
    UNSUPPORTED("Enable Time Start"),
    UNSUPPORTED("Enable Time End"),
    UNSUPPORTED("Rate Limit"),
    UNSUPPORTED("Blocked Times"),
    UNSUPPORTED("Keep"),
    UNSUPPORTED("Trace"),
    UNSUPPORTED("Source"),
    UNSUPPORTED("Listen"),
    UNSUPPORTED("Server Certificate"),
    UNSUPPORTED("Server Key"),
    UNSUPPORTED("Client CA File"),
    UNSUPPORTED("Source User Id"),
    UNSUPPORTED("Source Password"),
    UNSUPPORTED("Allow From"),
    UNSUPPORTED("Source URL"),
    UNSUPPORTED("Schedule"),
    UNSUPPORTED("Duplicate Window"),
    UNSUPPORTED("Max Waiting"),
    UNSUPPORTED("Reply"),
    UNSUPPORTED("Ordering Key"),
    UNSUPPORTED("Schema"),
    UNSUPPORTED("Stylesheet"),
    UNSUPPORTED("Source Database"),
    UNSUPPORTED("Database"),
    UNSUPPORTED("Source Table"),
    UNSUPPORTED("Table"),
    UNSUPPORTED("Key"),
    UNSUPPORTED("Changed Column"),
    UNSUPPORTED("Audit Table"),
    UNSUPPORTED("Columns"),
    UNSUPPORTED("Filter"),
    UNSUPPORTED("Overlap"),
    UNSUPPORTED("Read Delay"),
    UNSUPPORTED("Queue"),
    UNSUPPORTED("Source Queue"),
    UNSUPPORTED("Partitions"),
};

const Key *key_at(size_t index)
{
    return index < G_N_ELEMENTS(keys) ? &keys[index] : NULL;
}

const char *key_name_at(size_t index)
{
    return index < G_N_ELEMENTS(keys) ? keys[index].name : NULL;
}

const Key *key_find(Span name)
{
    size_t index;
    if (words_find(key_name_at, name, &index))
        return &keys[index];
    for (const Key *key = keys; key < keys + G_N_ELEMENTS(keys); key++)
        if (key->flags & KEY_NAMED &&
            word_is((Span){name.data, MIN(name.length, strlen(key->name))}, key->name))
            return key;
    return NULL;
}

bool key_apply(const Key *key, Draft *draft, Span value, GError **error)
{
    char *owner = key->flags & KEY_OF_FOLDER ? (char *)draft->settings : (char *)draft->destination;
    return !key->parse || key->parse(draft, value, owner + key->offset, error);
}
