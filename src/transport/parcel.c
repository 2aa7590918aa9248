#include "transport/parcel.h"

#include "format/charset.h"

ParcelId parcel_id(const Parcel *parcel)
{
    return (ParcelId){parcel->file, GUINT64_TO_BE(parcel->ordinal)};
}

bool parcel_needs_mark(const Parcel *parcel)
{
    const Message *message = parcel->message;
    return message->charset_by_mark && !charset_is_ascii(span_of_string(message->text));
}

GString *parcel_as_file(const Parcel *parcel)
{
    Span text = span_of_string(parcel->message->text);
    GString *content = g_string_sized_new(text.length + strlen(UTF8_MARK));
    if (parcel_needs_mark(parcel))
        g_string_append(content, UTF8_MARK);
    string_append_span(content, text);
    return content;
}

char *parcel_file_name(const Parcel *parcel, const Destination *destination)
{
    const Format *format = parcel->message->format;
    const char *name = parcel->file_name;
    if (format == destination->format)
        return g_strdup(name);
    const char *dot = strrchr(name, '.');
    return g_strdup_printf("%.*s%s", (int)(dot ? dot - name : G_MAXINT), name,
                           *format->ending ? format->ending : ".txt");
}

/* Version 5 of RFC 9562, with the file's id as the namespace. */
char *parcel_uuid(const Parcel *parcel, const Destination *destination)
{
    g_autofree char *name =
        g_strdup_printf("%" G_GUINT64_FORMAT " %s", parcel->ordinal, destination->name);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sum, parcel->file.bytes, sizeof parcel->file.bytes);
    g_checksum_update(sum, (const guchar *)name, -1);
    const char *hex = g_checksum_get_string(sum);
    char variant = "89ab"[g_ascii_xdigit_value(hex[16]) % 4];
    return g_strdup_printf("%.8s-%.4s-5%.3s-%c%.3s-%.12s", hex, hex + 8, hex + 13, variant,
                           hex + 17, hex + 20);
}

const char *parcel_charset(const Parcel *parcel)
{
    const Message *message = parcel->message;
    if (!format_is_text(message->format) && !message->text_type)
        return NULL;
    return message->charset ? message->charset : "utf-8";
}

char *parcel_content_type(const Parcel *parcel)
{
    const char *charset = parcel_charset(parcel);
    const Message *message = parcel->message;
    const char *type = message->text_type ? message->text_type : message->format->media_type;
    return g_strconcat(type, charset ? "; charset=" : NULL, charset, NULL);
}

bool parcel_admit(Parcel *parcel, const Destination *destination)
{
    g_autoptr(GError) error = NULL;
    if (transport_check_format(destination->transport, parcel->message->format, &error))
        return true;
    outcome_set(&parcel->outcome, VERDICT_REJECTED, "%s; check Type and Stylesheet",
                error->message);
    return false;
}
