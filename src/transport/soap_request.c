#include "transport/soap_request.h"

#include "format/hl7.h"
#include "util/clock.h"
#include "util/xml.h"

#include <openssl/rand.h>

#define RANDOM_SIZE 16

#define ENVELOPE_START(namespace)                                                                  \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?><soap:Envelope xmlns:soap=\"" namespace "\">"

typedef struct {
    const Destination *destination;
    Span message;
    Payload *payload;
    GString *out;
    const char *unfit;
} Writer;

GStrv soap_request_headers(SoapVersion version, const SoapCall *call)
{
    const char *type = version == SOAP_12 ? "application/soap+xml" : "text/xml";
    GString *lines = g_string_new(NULL);
    g_string_printf(lines, "Content-Type: %s; charset=utf-8", type);
    if (call->action)
        g_string_append_printf(lines, "%s\"%s\"",
                               version == SOAP_12 ? "; action=" : "\nSOAPAction: ", call->action);
    g_autofree char *text = g_string_free(lines, false);
    return g_strsplit(text, "\n", 0);
}

const char *soap_request_start(SoapVersion version)
{
    return version == SOAP_11 ? ENVELOPE_START("http://schemas.xmlsoap.org/soap/envelope/")
                              : ENVELOPE_START("http://www.w3.org/2003/05/soap-envelope");
}

Span soap_request_type(Span message, unsigned part)
{
    Hl7Delimiters delimiters = hl7_delimiters(message);
    Span type = hl7_field(hl7_find_segment(message, "MSH"), delimiters, 9);
    return hl7_component(type, delimiters, part);
}

static void write_value(Writer *writer, const char *name, Span value)
{
    if (!xml_append_text(writer->out, value, NULL) && !writer->unfit)
        writer->unfit = name;
}

static void write_uuid(GString *out, bool with_hyphens)
{
    g_autofree char *uuid = g_uuid_string_random();
    for (const char *at = uuid; *at; at++)
        if (with_hyphens || *at != '-')
            g_string_append_c(out, *at);
}

static void write_nonce(GString *out)
{
    uint8_t bytes[RANDOM_SIZE];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        g_error("OpenSSL has no source of random numbers");
    payload_append_base64(out, (Span){(const char *)bytes, sizeof bytes});
}

static void write_time(GString *out)
{
    int64_t now = g_get_real_time();
    struct tm utc;
    char text[sizeof "2024-01-02T03:04:05.678Z"];
    gmtime_r(&(time_t){now / SECOND}, &utc);
    size_t length = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &utc);
    g_snprintf(text + length, sizeof text - length, ".%03dZ", (int)(now % SECOND / MILLISECOND));
    g_string_append(out, text);
}

static void write_mark(Writer *writer, char mark)
{
    const Destination *destination = writer->destination;
    switch (mark) {
    case 'U':
        write_value(writer, "User Id", span_of(destination->user_id));
        break;
    case 'P':
        write_value(writer, "Password", span_of(destination->password));
        break;
    case 'F':
        write_value(writer, "Facility Id", span_of(destination->facility_id));
        break;
    case 'O':
        write_value(writer, "Other Id", span_of(destination->other_id));
        break;
    case 'D':
        write_value(writer, "Destination Id", span_of(destination->destination_id));
        break;
    case 'M':
        writer->out = writer->payload->after;
        break;
    case 'T':
        write_value(writer, "MSH-9", soap_request_type(writer->message, 1));
        g_string_append_c(writer->out, '^');
        write_value(writer, "MSH-9", soap_request_type(writer->message, 2));
        break;
    case 'I':
    case 'H':
        write_uuid(writer->out, mark == 'I');
        break;
    case 'N':
        write_nonce(writer->out);
        break;
    case 'C':
        write_time(writer->out);
        break;
    default:
        g_assert_not_reached();
    }
}

static void write_pattern(Writer *writer, const char *pattern)
{
    for (const char *mark; (mark = strchr(pattern, '{')); pattern = mark + strlen("{M}")) {
        g_string_append_len(writer->out, pattern, mark - pattern);
        write_mark(writer, mark[1]);
    }
    g_string_append(writer->out, pattern);
}

const char *soap_request_write(const SoapCall *call, const Destination *destination, Span message,
                               Payload *payload)
{
    const SoapDialect *dialect = destination->transport->dialect;
    Writer writer = {destination, message, payload, payload->before, NULL};
    write_pattern(&writer, soap_request_start(dialect->version));
    if (call->header) {
        write_pattern(&writer, "<soap:Header>");
        write_pattern(&writer, call->header);
        write_pattern(&writer, "</soap:Header>");
    }
    write_pattern(&writer, "<soap:Body>");
    write_pattern(&writer, call->body);
    write_pattern(&writer, "</soap:Body></soap:Envelope>");
    return writer.unfit;
}
