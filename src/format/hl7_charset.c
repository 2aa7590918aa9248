/* Which charset an HL7 message is in. */
#include "format/charset.h"
#include "format/hl7.h"
#include "format/hl7_format.h"

#define CHARSET_FIELD 18
#define MAX_SPELLING_LENGTH 24

/* All of a message is checked, but only its labels, which stand near the top, are needed. */
#define LABELLED_SIZE ((size_t)1024 * 1024)

/* HL7's table 0211 and the usual other spellings, in capitals and without punctuation. */
static const struct {
    const char *name;
    const char *spellings;
} charsets[] = {
    /* 8-bit text can hold Unicode in no other way, whatever it was before it was saved. */
    {"UTF-8", " UTF8 UNICODEUTF8 UNICODE UNICODEUTF16 UNICODEUTF32 UTF16 ISOIR192 "},
    {"ASCII", " ASCII USASCII ISOIR6 "},
    {"ISO-8859-1", " 88591 ISO88591 LATIN1 ISOIR100 "},
    {"ISO-8859-2", " 88592 ISO88592 LATIN2 "},
    {"ISO-8859-3", " 88593 ISO88593 "},
    {"ISO-8859-4", " 88594 ISO88594 "},
    {"ISO-8859-5", " 88595 ISO88595 "},
    {"ISO-8859-6", " 88596 ISO88596 "},
    {"ISO-8859-7", " 88597 ISO88597 "},
    {"ISO-8859-8", " 88598 ISO88598 "},
    {"ISO-8859-9", " 88599 ISO88599 "},
    {"ISO-8859-15", " 885915 ISO885915 LATIN9 "},
    {"WINDOWS-1250", " WINDOWS1250 CP1250 "},
    {"WINDOWS-1251", " WINDOWS1251 CP1251 "},
    {"WINDOWS-1252", " WINDOWS1252 CP1252 "},
    {"GB18030", " GB180302000 GB18030 "},
    {"EUC-KR", " KSX1001 EUCKR "},
    {"EUC-TW", " CNS116431992 EUCTW "},
    {"BIG5", " BIG5 "},
};

/* iconv's name, or NULL for a spelling that is not in the table. */
static const char *look_up(Span spelling)
{
    if (spelling.length > MAX_SPELLING_LENGTH)
        return NULL;
    char word[MAX_SPELLING_LENGTH + sizeof "  "] = " ";
    size_t length = 1;
    for (size_t i = 0; i < spelling.length; i++)
        if (g_ascii_isalnum(spelling.data[i]))
            word[length++] = g_ascii_toupper(spelling.data[i]);
    word[length] = ' ';

    for (size_t i = 0; i < G_N_ELEMENTS(charsets); i++)
        if (strstr(charsets[i].spellings, word))
            return charsets[i].name;
    return NULL;
}

typedef struct {
    const char *charset; /* NULL if MSH-18 holds an unknown name */
    const char *advice;  /* follows the charset's name in a fault */
} Declaration;

static Span charset_field(Span text)
{
    Span header = hl7_find_segment(text, "MSH");
    Hl7Delimiters delimiters = hl7_delimiters(header);
    Span name = span_trim(hl7_repeat(hl7_field(header, delimiters, CHARSET_FIELD), delimiters, 1));
    return span_is(name, "\"\"") ? span_of(NULL) : name;
}

static Declaration find_declaration(Span text, Mark mark, const char *default_charset)
{
    if (mark != MARK_NONE)
        return (Declaration){"UTF-8", "which a byte order mark declares, overruling MSH-18 and the "
                                      "Charset key; correct the text, or remove the mark"};

    /* ASCII is what HL7 takes an empty MSH-18 to mean, so it declares no more than that. */
    Span field = charset_field(text);
    const char *declared = field.length ? look_up(field) : "ASCII";
    if (g_strcmp0(declared, "ASCII") != 0)
        return (Declaration){declared, "which MSH-18 declares, overruling the Charset key; correct "
                                       "the text or MSH-18"};

    return (Declaration){default_charset ? default_charset : "UTF-8",
                         "which is the connection's Charset; set that key to the charset of the "
                         "file, as in \"Charset: Windows-1252\""};
}

static char *explain_fault(const Message *message, size_t offset, Mark mark, Declaration declared)
{
    Span text = span_of_string(message->text);
    if (mark_is_utf16(mark)) {
        g_autoptr(GString) place = g_string_new(NULL);
        hl7_name_place(text, offset, place);
        return g_strdup_printf("%s holds half a character of UTF-16, which a byte order mark "
                               "declares, overruling the Charset key; correct the text",
                               place->str);
    }
    g_autofree char *byte = message_describe_byte(message, text, offset);
    if (!declared.charset)
        return g_strdup_printf("%s is not ASCII, and MSH-18 names no charset that smm knows; "
                               "correct MSH-18, or empty it and set the Charset key",
                               byte);
    return g_strdup_printf("%s is not valid %s, %s", byte, declared.charset, declared.advice);
}

Span hl7_decode(Message *message, Mark mark, const char *default_charset, GString *scratch)
{
    Span text = span_of_string(message->text);
    message->charset_by_mark = mark != MARK_NONE;
    message->default_charset = charset_unless_utf8(default_charset);
    if (!message->oversize && charset_is_ascii(text))
        return text;

    Declaration declared = find_declaration(text, mark, message->default_charset);
    size_t decoded;
    if (g_strcmp0(declared.charset, "UTF-8") == 0) {
        decoded = charset_count_utf8(text);
    } else {
        message->charset = g_intern_string(declared.charset);
        decoded = charset_decode(declared.charset ? declared.charset : "ASCII", text, LABELLED_SIZE,
                                 scratch);
    }

    if (decoded == text.length)
        return message->charset ? span_of_string(scratch) : text;
    if (!message->fault)
        message->fault = explain_fault(message, decoded, mark, declared);
    return text;
}

const char *hl7_charset_after_change(const Message *message, Span original, Span changed)
{
    if (charset_is_ascii(changed))
        return NULL;
    Span field = charset_field(changed);
    const char *declared = look_up(field);
    if (!charset_is_ascii(original)) {
        bool is_redeclared = declared && declared != look_up(charset_field(original)) &&
                             !g_str_equal(declared, "ASCII");
        return is_redeclared ? charset_unless_utf8(declared) : message->charset;
    }
    if (field.length)
        return charset_unless_utf8(declared ? declared : "ASCII");
    return message->charset_by_mark ? NULL : message->default_charset;
}
