#include "unit.h"

#include "transport/envelope.h"

#define OPEN "<s:Envelope xmlns:s='urn:any'><s:Body>"
#define CLOSE "</s:Body></s:Envelope>"
#define BODY(content) OPEN content CLOSE

static const struct {
    const char *xml;
    EnvelopeKind kind;
    const char *text;
    const char *fault_name;
} cases[] = {
    {BODY("<r><n:return xmlns:n='urn:n'>a&amp;&#xD;<![CDATA[<b>]]></n:return></r>"), ENVELOPE_TEXT,
     "a&\r<b>", ""},
    {"\r\n<?xml version='1.0' encoding='ISO-8859-1'?>" BODY("<return>Zo\xEB</return>"),
     ENVELOPE_TEXT, "Zoë", ""},
    {"\xEF\xBB\xBF" BODY("<return>Zoë</return><return>2</return>"), ENVELOPE_TEXT, "Zoë", ""},
    {BODY("<a>MSH|other</a><return/>"), ENVELOPE_TEXT, "", ""},
    {BODY("<a>BHS Clinic</a><b> MSH|1</b><c>MSH|2</c>"), ENVELOPE_TEXT, " MSH|1", ""},
    {"<Envelope><Header><return>1</return></Header><Body/></Envelope>", ENVELOPE_WITHOUT_TEXT, NULL,
     NULL},
    {BODY("<s:Fault><s:Code><s:Value>x</s:Value></s:Code><s:Reason><s:Text>No</s:Text>"
          "<s:Text>Non</s:Text></s:Reason><s:Detail> <SecurityFault><Reason>r</Reason>"
          "</SecurityFault><Other/></s:Detail></s:Fault>"),
     ENVELOPE_FAULT, "No", "SecurityFault"},
    {BODY("<return>1</return><s:Fault><faultstring>Oops</faultstring><detail><fault/></detail>"
          "</s:Fault>"),
     ENVELOPE_FAULT, "Oops", "fault"},
    {BODY("<s:Fault/>"), ENVELOPE_FAULT, "", ""},
    {OPEN "<return>MSH|</return>", ENVELOPE_CUT_SHORT, NULL, NULL},
    {BODY("<return>MSH|^~\\&|</return>"), ENVELOPE_MALFORMED, NULL, NULL},
    {BODY("<return>&undefined;</return>"), ENVELOPE_MALFORMED, NULL, NULL},
    {BODY("<return>Zo\xEB</return>"), ENVELOPE_MALFORMED, NULL, NULL},
    {"<!DOCTYPE e [<!ENTITY a 'b'>]>" BODY("<return>&a;</return>"), ENVELOPE_HAS_DTD, NULL, NULL},
    {"<!DOCTYPE html><html><body>Sign in<br></body></html>", ENVELOPE_ABSENT, NULL, NULL},
    {"MSH|^~\\&|", ENVELOPE_ABSENT, NULL, NULL},
    {"", ENVELOPE_ABSENT, NULL, NULL},
};

static Envelope read_text(EnvelopeReader *reader, const char *xml)
{
    return envelope_read(reader, span_of(xml), "", "return");
}

static void assert_case(EnvelopeReader *reader, size_t index)
{
    Envelope envelope = read_text(reader, cases[index].xml);
    ck_assert_msg(envelope.kind == cases[index].kind, "case %zu is %d", index, envelope.kind);
    if (cases[index].text) {
        ck_assert_msg(span_is(envelope.text, cases[index].text), "text of case %zu", index);
        ck_assert(span_is(envelope.fault_name, cases[index].fault_name));
    }
}

TEST(a_document_reads_the_same_after_any_other)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    for (size_t first = 0; first < G_N_ELEMENTS(cases); first++) {
        for (size_t second = 0; second < G_N_ELEMENTS(cases); second++) {
            assert_case(reader, first);
            assert_case(reader, second);
        }
    }
}

TEST(the_charset_of_the_header_holds_for_one_document)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Envelope envelope = envelope_read(reader, span_of(BODY("<return>Zo\xEB\x92</return>")),
                                          "text/xml; Charset=\"windows-1252\"", "return");
        ck_assert(span_is(envelope.text, "Zoë’"));
        assert_case(reader, i);
    }
}

TEST(no_beginning_of_a_reply_is_taken_for_the_whole)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    const char *xml = cases[0].xml;
    for (size_t length = strlen(OPEN); length < strlen(xml); length++)
        ck_assert_msg(envelope_read(reader, (Span){xml, length}, "", "return").kind ==
                          ENVELOPE_CUT_SHORT,
                      "cut at %zu", length);
}

/* Each %u in `piece` becomes its number. */
TEST(markup_past_the_limits_is_refused)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    char *documents[] = {unit_repeated(OPEN, "<a>", 200000, CLOSE),
                         unit_repeated(OPEN, "<a@/>", 200000, CLOSE),
                         unit_repeated(OPEN, "<?a@?>", 200000, CLOSE),
                         unit_repeated(OPEN "<a", " a@=''", 200000, "/>" CLOSE)};
    for (size_t i = 0; i < G_N_ELEMENTS(documents); i++) {
        ck_assert_int_eq(read_text(reader, documents[i]).kind, ENVELOPE_TOO_COMPLEX);
        assert_case(reader, 0);
        g_free(documents[i]);
    }
}

TEST(text_over_ten_megabytes_comes_whole)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    g_autofree char *line = g_strnfill(100000, 'x');
    g_autofree char *accented = unit_repeated("", "é", 50000, "");
    char *documents[] = {unit_repeated(OPEN "<return>&#xD;", line, 110, "</return>" CLOSE),
                         unit_repeated(OPEN "<return>&#xD;", accented, 110, "</return>" CLOSE),
                         unit_repeated(OPEN "<return><![CDATA[x", line, 110, "]]></return>" CLOSE)};
    for (size_t i = 0; i < G_N_ELEMENTS(documents); i++) {
        Envelope envelope = read_text(reader, documents[i]);
        ck_assert_int_eq(envelope.kind, ENVELOPE_TEXT);
        ck_assert_uint_eq(envelope.text.length, 11000001);
        g_free(documents[i]);
    }
}

/* The parser is fed 4000 bytes at a time. */
TEST(text_survives_wherever_the_input_is_divided)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    for (unsigned padding = 3400; padding < 4100; padding++) {
        g_autofree char *xml = unit_repeated(OPEN "<return>", "x", padding,
                                             "é💉&amp;\r\n&#xD;<![CDATA[é]]></return>" CLOSE);
        g_autofree char *expected = unit_repeated("", "x", padding, "é💉&\n\ré");
        Envelope envelope = read_text(reader, xml);
        ck_assert_int_eq(envelope.kind, ENVELOPE_TEXT);
        ck_assert_msg(span_is(envelope.text, expected), "after %u bytes", padding);
    }
}
