/* The input is tried as what an IMAP server says, and as a mail. */
#include "fuzz.h"
#include "source/imap_reply.h"
#include "source/mail_parts.h"
#include "source/mail_text.h"

static bool lies_in(Span part, Span whole)
{
    return part.length == 0 ||
           (part.data >= whole.data && part.data + part.length <= whole.data + whole.length);
}

static void try_responses(Span rest)
{
    for (size_t size; (size = imap_response_size(rest)) && size != IMAP_TOO_LONG;) {
        g_assert(size <= rest.length && rest.data[size - 1] == '\n');
        Span response = {rest.data, size};
        g_assert(imap_response_size((Span){rest.data, size - 1}) == 0);
        ImapFetch fetch;
        if (imap_read_fetch(response, &fetch)) {
            g_assert(lies_in(fetch.body, response) && lies_in(fetch.flags, response));
            imap_has_flag(fetch.flags, "\\Seen");
        }
        imap_read_code(response, "UIDNEXT", &fetch.uid);
        imap_read_exists(response, &fetch.uid);
        rest = (Span){rest.data + size, rest.length - size};
    }
}

static void try_mail(Span input, const Format *format)
{
    Span messages;
    if (mail_text_find(input, format, &messages, NULL))
        g_assert(lies_in(messages, input));

    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const guint8 *)input.data, (unsigned)input.length);
    ReadOptions options = {.charset = "UTF-8", .max_message_size = 4096, .file_name = ""};
    g_auto(Mail) mail = mail_take_apart(bytes, format, options);
    bool gives_messages = false;
    for (unsigned i = 0; i < mail.parts->len; i++)
        gives_messages |= !g_array_index(mail.parts, MailPart, i).fault;
    g_assert(gives_messages != (mail.fault != NULL));
}

void fuzz(Span input, unsigned variant)
{
    unsigned count = 0;
    while (formats[count])
        count++;
    try_responses(input);
    try_mail(input, formats[fuzz_choose(&variant, count)]);
    string_free(mail_text_unflow(input, fuzz_choose(&variant, 2)));
}
