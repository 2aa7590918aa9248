#include "config/fields.h"

#include "config/closures.h"
#include "config/inputs.h"
#include "config/values.h"
#include "database/db.h"
#include "format/charset.h"
#include "transform/rules.h"
#include "transport/ack_type.h"
#include "util/clock.h"

#define UNUSED G_GNUC_UNUSED
#define MOST_LANES 64
#define LARGEST_BATCH 5000
#define LARGEST_BATCH_BYTES (4 << 20)

/* A row of the tray holds less than 10^9 bytes. */
#define LARGEST_MESSAGE (INT64_C(900) << 20)

void field_unset_string(char **field)
{
    /* Most of a config's strings stay unset, and a hub has a thousand configs. */
    static char unset[] = "";
    if (*field != unset)
        secret_free(*field);
    *field = unset;
}

/* Takes `text` over. NULL, from a parser that failed, gives false. */
static bool store(char **field, char *text)
{
    if (!text)
        return false;
    field_unset_string(field);
    *field = text;
    return true;
}

static bool check_sendable(Span value, GError **error)
{
    if (!g_utf8_validate_len(value.data, value.length, NULL))
        return fail(error, "holds a character that is not in UTF-8; save the file as UTF-8");
    for (size_t i = 0; i < value.length; i++)
        if (g_ascii_iscntrl(value.data[i]) && value.data[i] != '\t')
            return fail(error, "holds a control character or a second line; type it afresh");
    return true;
}

bool field_label(UNUSED Sketch *sketch, Span value, void *field, UNUSED GError **error)
{
    return store(field, span_dup(value));
}

bool field_text(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return check_sendable(value, error) && store(field, span_dup(value));
}

bool field_read_later(UNUSED Sketch *sketch, Span value, UNUSED void *field, GError **error)
{
    return check_sendable(value, error);
}

bool field_lower_case(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return check_sendable(value, error) &&
           store(field, g_ascii_strdown(value.data, (gssize)value.length));
}

bool field_password(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return check_sendable(value, error) && store(field, value_password(value, error));
}

/* The path is not shown, in case the secret itself was written there. */
Secret *field_read_secret(Sketch *sketch, Span value, GError **error)
{
    g_autoptr(Secret) path = value_path(value);
    g_autoptr(GBytes) bytes = inputs_read(sketch->settings->inputs, sketch->trust, path, error);
    g_autoptr(Secret) text = bytes ? plain_text_decode(bytes, error) : NULL;
    if (!text)
        return NULL;
    Span line = span_of(text);
    if (line.length > 0 && text[line.length - 1] == '\n')
        line.length--;
    if (line.length > 0 && text[line.length - 1] == '\r')
        line.length--;
    if (line.length > 0)
        return span_dup(line);
    fail(error, "is an empty file; write the value in it");
    return NULL;
}

static GBytes *read_named(Sketch *sketch, const char *path, GError **error)
{
    GBytes *bytes = inputs_read(sketch->settings->inputs, sketch->trust, path, error);
    if (bytes && g_bytes_get_size(bytes) > 0)
        return bytes;
    if (bytes)
        fail(error, "is empty; copy it again from the original");
    g_bytes_unref(bytes);
    g_autofree char *shown = text_printable(path);
    g_prefix_error(error, "names \"%.200s\", which ", shown);
    return NULL;
}

bool field_path(Sketch *sketch, Span value, void *field, GError **error)
{
    g_autofree char *path = value_path(value);
    g_autoptr(GBytes) bytes = read_named(sketch, path, error);
    return bytes && store(field, inputs_full_path(sketch->trust.folder, path));
}

bool field_file_content(Sketch *sketch, Span value, void *field, GError **error)
{
    GBytes **content = field;
    g_autofree char *path = value_path(value);
    *content = read_named(sketch, path, error);
    return *content != NULL;
}

bool field_charset(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    g_autofree char *name = span_dup(value);
    if (!charset_extends_ascii(name))
        return fail(error, "must be a charset that extends ASCII, such as UTF-8, ISO-8859-1 or "
                           "Windows-1252; UTF-16 is known by its byte order mark");
    return store(field, g_steal_pointer(&name));
}

bool field_database(Sketch *sketch, Span value, void *field, GError **error)
{
    if (sketch->trust.confined)
        return fail(error, "is not allowed in a config that others can change; give it and its "
                           "folder to root or smm's user, and let nobody else write to them");
    return field_text(sketch, value, field, error) && db_check(*(char **)field, error);
}

bool field_is_string(FieldParser *parse)
{
    return parse == field_label || parse == field_text || parse == field_password ||
           parse == field_lower_case || parse == field_charset || parse == field_database ||
           parse == field_path;
}

bool field_yes_no(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return value_yes_no(value, field, error);
}

bool field_present(UNUSED Sketch *sketch, UNUSED Span value, void *field, UNUSED GError **error)
{
    *(bool *)field = true;
    return true;
}

bool field_time_of_day(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return value_time_of_day(value, field, error);
}

bool field_duration(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return value_duration(value, field, error);
}

bool field_timeout(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    int64_t timeout;
    if (!value_duration(value, &timeout, error))
        return false;
    if (timeout < MILLISECOND || timeout > DAY)
        return fail(error, "must be from 1ms to 1d");
    *(int64_t *)field = timeout;
    return true;
}

bool field_concurrency(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    int64_t lanes;
    if (!value_count(value, MOST_LANES, &lanes, error))
        return false;
    *(unsigned *)field = (unsigned)lanes;
    return true;
}

bool field_rate(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return value_rate(value, field, error);
}

bool field_message_size(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    int64_t size;
    if (!value_size(value, &size, error))
        return false;
    if (size < 1 || size > LARGEST_MESSAGE)
        return fail(error, "must be from 1 byte to 900M");
    *(size_t *)field = (size_t)size;
    return true;
}

/* A count of messages, a size, or both with a comma between. */
bool field_batch_size(Sketch *sketch, Span value, void *field, GError **error)
{
    g_autofree char *text = span_dup(value);
    g_auto(GStrv) parts = g_strsplit(text, ",", 2);
    for (char **part = parts; *part; part++) {
        Span amount = plain_text_trim(span_of(*part));
        bool is_count = amount.length > 0 && g_ascii_isdigit(amount.data[amount.length - 1]);
        int64_t number = 0;
        if (!(is_count ? value_count(amount, LARGEST_BATCH, &number, NULL)
                       : value_size(amount, &number, NULL) && number > 0 &&
                             number <= LARGEST_BATCH_BYTES))
            return fail(error, "must be a number of messages up to 5000, a size up to 4M, or both, "
                               "such as \"1000, 1M\"");
        *(is_count ? (size_t *)field : &sketch->destination->batch_bytes) = (size_t)number;
    }
    return true;
}

bool field_schedule(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    GArray **schedule = field;
    GArray *steps = value_schedule(value, error);
    if (!steps)
        return false;
    g_clear_pointer(schedule, g_array_unref);
    *schedule = steps;
    return true;
}

bool field_closures(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    GArray **closures = field;
    g_clear_pointer(closures, g_array_unref);
    *closures = closures_parse(value, error);
    return *closures != NULL;
}

/* Less than a day is refused, since 0 may be meant as for ever, and 6m as six months. */
bool field_keep(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    int64_t keep = 0;
    if (!word_is(value, "for ever") && (!value_duration(value, &keep, NULL) || keep < DAY))
        return fail(error, "must be \"for ever\", or from 1d to 36500d; write months and years "
                           "in days, such as 90d");
    *(int64_t *)field = keep;
    return true;
}

static const char *trace_level(size_t index)
{
    static const char *const names[] = {[TRACE_OFF] = "off",
                                        [TRACE_LOW] = "low",
                                        [TRACE_MEDIUM] = "medium",
                                        [TRACE_HIGH] = "high",
                                        NULL};
    return names[index];
}

bool field_trace(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    if (!value_choice(value, trace_level, &index, error))
        return false;
    *(TraceLevel *)field = (TraceLevel)index;
    return true;
}

bool field_rule(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    Rules **rules = field;
    if (!*rules)
        *rules = rules_new();
    if (rules_add(*rules, value, error))
        return true;
    g_prefix_error(error, "has a faulty rule: ");
    return false;
}

bool field_transport(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    if (!value_choice(value, transport_name_at, &index, error))
        return false;
    *(const Transport **)field = transport_at(index);
    return true;
}

static const char *format_name(size_t index)
{
    return formats[index] ? formats[index]->name : NULL;
}

bool field_format(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    bool known = value_choice(value, format_name, &index, error);
    *(const Format **)field = known ? formats[index] : NULL;
    return known;
}

bool field_ack_type(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    if (!value_choice(value, ack_type_name_at, &index, error))
        return false;
    *(const AckType **)field = ack_type_at(index);
    return true;
}

static const char *authentication_name(size_t index)
{
    static const char *const names[] = {[AUTHENTICATION_FORM] = "FORM",
                                        [AUTHENTICATION_HEADER] = "HEADER",
                                        [AUTHENTICATION_BASIC] = "BASIC",
                                        NULL};
    return names[index];
}

bool field_authentication(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    if (!value_choice(value, authentication_name, &index, error))
        return false;
    *(Authentication *)field = (Authentication)index;
    return true;
}

bool field_soap_version(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    *(bool *)field = span_is(value, "1.1");
    return *(bool *)field || span_is(value, "1.2") || fail(error, "must be 1.1 or 1.2");
}

static const char *transfer_type(size_t index)
{
    static const char *const names[] = {"NEAR_REAL_TIME_LINK", "RECIPROCAL_BATCH_UPDATE", "MANUAL",
                                        NULL};
    return names[index];
}

bool field_transfer_type(UNUSED Sketch *sketch, Span value, UNUSED void *field, GError **error)
{
    size_t index;
    return value_choice(value, transfer_type, &index, error);
}
