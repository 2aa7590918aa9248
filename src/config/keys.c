#include "config/keys.h"

#include "config/listening.h"
#include "config/receiving.h"
#include "config/source_tables.h"
#include "config/words.h"

#include <pthread.h>

#define DESTINATION(field) KEY_OF_DESTINATION, offsetof(Destination, field)
#define FOLDER(field) KEY_OF_FOLDER, offsetof(Settings, field)
#define SOURCE(field) (KEY_NEEDS_SOURCE | KEY_OF_FOLDER), offsetof(Settings, receiving.field)
#define SKETCH(field) KEY_OF_SKETCH, offsetof(Sketch, field)

/* A row gives only as many members as it needs. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const Key rows[] = {
    {"Label", field_label, DESTINATION(label)},
    {"Type", field_transport, DESTINATION(transport)},
    {"URL", field_text, KEY_SECRET | DESTINATION(url)},
    {"User Id", field_text, DESTINATION(user_id)},
    {"Password", field_password, KEY_SECRET | KEY_ALWAYS_CHECKED | DESTINATION(password)},
    {"Facility Id", field_text, DESTINATION(facility_id)},
    {"Other Id", field_text, KEY_SECRET | DESTINATION(other_id)},
    {"Destination Id", field_text, DESTINATION(destination_id)},
    {"Proxy", field_text, KEY_SECRET | DESTINATION(proxy)},
    {"Timeout", field_timeout, DESTINATION(timeout), "120s"},
    {"Batch Size", field_batch_size, DESTINATION(batch_size)},
    {"Match Control Id", field_yes_no, DESTINATION(match_control_id), "yes"},
    {"Ack Type", field_ack_type, KEY_TAKES_EMPTY | KEY_ALWAYS_CHECKED | DESTINATION(ack_type),
     "DEFAULT"},
    {"Transfer Type", field_transfer_type, KEY_TAKES_EMPTY | KEY_ALWAYS_CHECKED,
     .fallback = "NEAR_REAL_TIME_LINK"},
    {"Custom Transformations", field_rule, KEY_LIST | DESTINATION(rules)},
    {"RXA Filter Facility Id", field_lower_case, DESTINATION(name)},
    {"Purpose"},

    {"CA File", field_path, DESTINATION(ca_file)},
    {"Client Certificate", field_file_content, SKETCH(certificate)},
    {"Client Key", field_file_content, SKETCH(key)},
    {"Key Store Password", field_password,
     KEY_SECRET | KEY_ALWAYS_CHECKED | SKETCH(key_store_password)},
    {"Disable Certificate Check"},

    {"Authentication Method", field_authentication,
     KEY_FORGIVING | DESTINATION(post.authentication), "FORM"},
    {"Set FieldName USERID", field_text, DESTINATION(post.user_id_name), "USERID"},
    {"Set FieldName PASSWORD", field_text, DESTINATION(post.password_name), "PASSWORD"},
    {"Set FieldName FACILITYID", field_text, DESTINATION(post.facility_id_name), "FACILITYID"},
    {"Set FieldName OTHERID", field_text, DESTINATION(post.other_id_name), "OTHERID"},
    {"Set FieldName MESSAGEDATA", field_text, DESTINATION(post.message_name), "MESSAGEDATA"},
    {"Strip XML", field_present, KEY_TAKES_EMPTY | DESTINATION(post.strip_xml)},
    {"Deduplicate", field_present, KEY_TAKES_EMPTY | DESTINATION(post.deduplicate)},

    {"SOAP Action", field_text, DESTINATION(soap.action)},
    {"SOAP Version", field_soap_version, DESTINATION(soap.is_version_11), "1.2"},

    {"Mail From", field_text, DESTINATION(mail.from)},
    {"Mail To", field_text, DESTINATION(mail.to)},
    {"Mail Subject", field_text, DESTINATION(mail.subject), "Message {id}"},
    {"Mail File Name", field_text, DESTINATION(mail.file_name), "{id}{ending}"},
    {"Mail In Body", field_yes_no, DESTINATION(mail.in_body), "no"},

    {"Queue", field_text, DESTINATION(broker.queue)},
    {"Partitions", field_partitions, DESTINATION(broker.partitions), "16"},
    {"Source Queue", field_text, FOLDER(receiving.queue)},
    {"Source Partitions", field_partitions, FOLDER(receiving.partitions)},
    {"Database", field_database, KEY_SECRET | DESTINATION(database)},
    {"Table", field_text, DESTINATION(tables.tables)},
    {"Key", field_text, DESTINATION(tables.key)},
    {"Site Column", field_text, DESTINATION(tables.site_column)},
    {"Sending Site", field_text, DESTINATION(tables.site)},
    {"Peer", field_text, DESTINATION(tables.peer)},

    {"Format", field_format, FOLDER(format)},
    {"Charset", field_charset, FOLDER(charset), "UTF-8"},
    {"Max Message Size", field_message_size, FOLDER(max_message_size), "16M"},
    {"Settle Time", field_duration, FOLDER(settle_time)},
    {"Concurrency", field_concurrency, FOLDER(concurrency), "1"},
    {"Rate Limit", field_rate, FOLDER(send_interval), NULL},
    {"Retry Schedule", field_schedule, FOLDER(retry_schedule),
     "30s, 1m, 2m, 4m, 8m, 16m, 30m, 1h, 2h, 4h, 8h, 12h, 1d"},
    {"Enable Time Start", field_time_of_day, KEY_FIRST_WINS | FOLDER(hours.start)},
    {"Enable Time End", field_time_of_day, KEY_FIRST_WINS | FOLDER(hours.end)},
    {"Blocked Times", field_closures, FOLDER(hours.blocked)},
    {"Keep", field_keep, FOLDER(keep), "for ever"},
    {"Trace", field_trace, FOLDER(trace), "off"},

    {"Ordering Key", field_read_later, KEY_OF_FOLDER},
    {"Schema", field_read_later, KEY_OF_FOLDER},
    {"Stylesheet", field_read_later, KEY_OF_FOLDER},
    {"Routes", field_read_later, KEY_LIST | KEY_OF_FOLDER},

    {"Source", field_source, FOLDER(receiving.source)},
    {"Listen", field_text, SOURCE(access.address)},
    {"Server Certificate", field_path, SOURCE(access.certificate_path)},
    {"Server Key", field_path, SOURCE(access.key_path)},
    {"Client CA File", field_authorities, SOURCE(access.authorities)},
    {"Allow From", field_networks, SOURCE(access.allowed)},
    {"Source User Id", field_text, SOURCE(access.user_id)},
    {"Source Password", field_password, KEY_SECRET | SOURCE(access.password)},
    {"Reply", field_reply, DESTINATION(broker.wants_no_reply)},
    {"Source URL", field_text, KEY_SECRET | SOURCE(url)},
    {"Schedule", field_timetable, KEY_NEEDS_SOURCE | FOLDER(timetable)},
    {"Max Waiting", field_max_waiting, KEY_NEEDS_SOURCE | FOLDER(max_waiting)},
    {"Duplicate Window", field_duration, FOLDER(duplicate_window)},

    {"Source Database", field_database, KEY_SECRET | FOLDER(receiving.sql.database)},
    {"Source Table", field_read_later, KEY_OF_FOLDER},
    {"Source Tables", field_read_later, KEY_LIST | KEY_OF_FOLDER},
    {"Columns", field_read_later, KEY_OF_FOLDER},
    {"Filter", field_read_later, KEY_OF_FOLDER},
    {"Changed Column", field_read_later, KEY_OF_FOLDER},
    {"Audit Table", field_read_later, KEY_OF_FOLDER},
    {"Overlap", field_duration, FOLDER(receiving.sql.overlap), "3h"},
    {"Read Delay", field_duration, FOLDER(receiving.sql.read_delay)},
    {"Only Changed Columns", field_yes_no, FOLDER(receiving.sql.only_changed_columns), "no"},
    {"Relay", field_relay, FOLDER(receiving.sql.relay)},

    /* These belong to the test tool that came with the Java SMM. */
    {"Bad User Id"},
    {"Bad Password"},
    {"Bad Facility Id"},
    {"AART Public Id Code"},
    {"AART Access Passcode"},
    {"TCH Forecast Tester Software Id"},
    {"TCH Forecast Tester Task Group Id"},
    {"Query Response Fields Not Returned"},
    {"Assessment Transformations", .flags = KEY_LIST},
    {"Cause Issues", .flags = KEY_LIST},
    {"Scenario Transform for", .flags = KEY_LIST | KEY_NAMED},
    {"Test Case Transform for", .flags = KEY_LIST | KEY_NAMED},
};

/* The rows, with the "NAME File" form after each secret one. */
static Key keys[2 * G_N_ELEMENTS(rows)];
static size_t key_count;

static void expand_rows(void)
{
    for (const Key *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        Key *key = &keys[key_count++];
        *key = *row;
        if (row->flags & KEY_SECRET)
            keys[key_count++] = (Key){g_strconcat(row->name, " File", NULL), row->parse,
                                      row->flags & KEY_OF_FOLDER, .file_for = key};
    }
}

const Key *key_at(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, expand_rows);
    return index < key_count ? &keys[index] : NULL;
}

const char *key_name_at(size_t index)
{
    const Key *key = key_at(index);
    return key ? key->name : NULL;
}

const Key *key_find(Span name)
{
    size_t index;
    if (words_find(key_name_at, name, &index))
        return &keys[index];
    for (const Key *key = keys; key < keys + key_count; key++)
        if (key->flags & KEY_NAMED &&
            word_is((Span){name.data, MIN(name.length, strlen(key->name))}, key->name))
            return key;
    return NULL;
}

/* NULL unless the key has a string in such an owner. */
static char **string_of(const Key *key, KeyFlags flag, void *owner)
{
    return key->flags & flag && field_is_string(key->parse) ? G_STRUCT_MEMBER_P(owner, key->offset)
                                                            : NULL;
}

void keys_unset_strings(KeyFlags flag, void *owner)
{
    for (const Key *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        char **string = string_of(row, flag, owner);
        if (string)
            field_unset_string(string);
    }
}

static char *owner_of(const Key *key, Sketch *sketch)
{
    if (key->flags & KEY_OF_FOLDER)
        return (char *)sketch->settings;
    return key->flags & KEY_OF_SKETCH ? (char *)sketch : (char *)sketch->destination;
}

bool key_apply(const Key *key, Sketch *sketch, Span value, GError **error)
{
    g_autoptr(Secret) content = NULL;
    if (key->file_for) {
        content = field_read_secret(sketch, value, error);
        if (!content)
            return false;
        value = span_of(content);
    }
    key = key_plain(key);
    return !key->parse || key->parse(sketch, value, owner_of(key, sketch) + key->offset, error);
}
