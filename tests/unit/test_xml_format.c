#include "test_format_support.h"

#include "format/xml_cut.h"
#include "format/xml_format.h"
#include "format/xml_parse.h"

#define HEAD "<?xml version='1.0'?>"
#define HEAD_IN(encoding) "<?xml version='1.0' encoding='" encoding "'?>"

static void cuts(const char *file, const char *expected)
{
    check_cuts(&xml_format, span_of(file), expected);
}

static void faults(const char *file, const char *words)
{
    check_fault(&xml_format, span_of(file), words);
}

/* An @ in `numbered` becomes the count so far. */
TEST(documents_end_to_end_are_messages)
{
    cuts("<a/><b></b>\r\n" HEAD "\n<a><a/><a></a></a>\n",
         "<a/>/<b></b>\r\n/" HEAD "\n<a><a/><a></a></a>\n/");
    cuts("<a/>\n<!-- end -->\n", "<a/>\n<!-- end -->\n/");
    cuts("<a/><!--a-->" HEAD "<b/>\n<?xml-stylesheet x?><c/>",
         "<a/><!--a-->/" HEAD "<b/>\n/<?xml-stylesheet x?><c/>/");
    cuts(" \r\n" HEAD "<a/>", HEAD "<a/>/");
    cuts("\n<a/>", "\n<a/>/");
    cuts(BOM " \n", "");
}

TEST(a_broken_document_gives_no_fragments_and_spares_the_next)
{
    cuts("<a><b></b></b><c/></a><d/>", "!<a><b></b></b><c/></a>/<d/>/");
    cuts("<a><b></a><d/>", "!<a><b></a>/<d/>/");
    cuts("<a><b x='" HEAD "<d/>", "!<a><b x='/" HEAD "<d/>/");
    cuts("<a x='1><c/></a><d/>", "!<a x='1><c/></a>/<d/>/");
    cuts("<a/></a><c/>" HEAD "<d/>", "!<a/></a><c/>/" HEAD "<d/>/");
    cuts("title\n" HEAD "<a/>", "!title\n" HEAD "<a/>/");
}

TEST(a_document_that_is_cut_short_is_not_held)
{
    ReadOptions options = {.memory = span_of("<a><b>")};
    ck_assert_int_eq(xml_format.survey(IN_MEMORY, &options, NULL), SURVEY_PLAIN);
    options.memory = span_of(BOM "\n");
    ck_assert_int_eq(xml_format.survey(IN_MEMORY, &options, NULL), SURVEY_NO_MESSAGE);
    options.memory = BYTES("<\0a\0/\0>\0");
    ck_assert_int_eq(xml_format.survey(IN_MEMORY, &options, NULL), SURVEY_UNREADABLE);
}

TEST(a_mark_overrules_the_declaration_of_its_own_document)
{
    cuts(BOM HEAD_IN("ISO-8859-1") "<a>é</a>" HEAD_IN("ISO-8859-1") "<a>\xE9</a>" BOM "<b/>",
         HEAD_IN("UTF-8") "<a>é</a>/" HEAD_IN("ISO-8859-1") "<a>\xE9</a>/<b/>/");
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        g_autoptr(GString) file =
            as_utf16(span_of(BOM HEAD_IN("UTF-16") "<a>\u013C\U0001F6A2</a>\n<b/>"), big_endian);
        check_cuts(&xml_format, span_of_string(file),
                   HEAD_IN("UTF-8") "<a>\u013C\U0001F6A2</a>\n/<b/>/");
    }
}

TEST(the_declared_encoding_is_honoured)
{
    const char *file = HEAD_IN("windows-1252") "<n:a xmlns:n='n'>\x80</n:a>";
    g_autoptr(GPtrArray) messages = examined_in(&xml_format, span_of(file), SIZE_MAX);
    Message *message = message_at(messages, 0);
    ck_assert_str_eq(message->charset, "WINDOWS-1252");
    ck_assert_str_eq(message->type, "a");
    check_field(&xml_format, file, "/a", "€/");
}

TEST(faults_give_line_and_cause_but_no_content)
{
    faults("<a>\n<b>\n</a>", "line 3: the end tag </a> does not match the start tag on line 2");
    faults("<a>\nsecret", "line 2: the document ends");
    faults("<a>\n&secret;</a>", "line 2: an & starts no entity");
    faults("<a><!-- secret", "comment is not closed");
    faults("<a><![CDATA[ secret", "CDATA section is not closed");
    faults("<a>\n\xE9 secret</a>", "line 2: a character");
    faults("<p:a/>", "prefix is not declared");
    faults("secret", "root element should start");
    faults(HEAD_IN("windows-1252") "<a>\n\n\x81</a>", "line 3: the text is not in the encoding");
    faults(HEAD_IN("UTF-16") "<a/>", "not in the encoding");
    faults(HEAD_IN("secret") "<a/>", "an encoding that smm does not know");
    faults("\n<!DOCTYPE a [<!ENTITY e '<secret>'>]><a>&e;</a>", "line 2: a DOCTYPE");
    check_fault(&xml_format, BYTES("<a/>\0secret"), "follows the end");
    cuts("<a xmlns='not a URI' xml:id='1'/>", "<a xmlns='not a URI' xml:id='1'/>/");
}

TEST(limits_are_as_stated)
{
    for (unsigned over = 0; over <= 1; over++) {
        g_autofree char *opened = unit_repeated("", "<a>", XML_MAX_DEPTH + over, "");
        g_autofree char *deep = unit_repeated(opened, "</a>", XML_MAX_DEPTH + over, "");
        g_autofree char *wide = unit_repeated("<a", " a@='>'", XML_MAX_ATTRIBUTES + over, "/>");
        g_autoptr(xmlDoc) deep_tree = xml_parse(span_of(deep), NULL, NULL);
        g_autoptr(xmlDoc) wide_tree = xml_parse(span_of(wide), NULL, NULL);
        ck_assert(over ? !deep_tree && !wide_tree : deep_tree && wide_tree);
        if (over) {
            faults(deep, "nested more than 256");
            faults(wide, "more than 1000 attributes");
        }
    }
    g_autofree char *varied = unit_repeated("<a>", "<n@/>", XML_MAX_NAMES, "</a>");
    faults(varied, "different names");
}

TEST(long_texts_and_high_line_numbers_survive)
{
    g_autofree char *piece = g_strdup_printf("%149s&#13;\n", "");
    g_autofree char *text = unit_repeated("<a><b>", piece, 70000, "</b><c>x</c></a>");
    g_autoptr(xmlDoc) tree = xml_parse(span_of(text), NULL, NULL);
    ck_assert_ptr_nonnull(tree);
    ck_assert_int_eq(xmlStrlen(tree->children->children->children->content), 151L * 70000);
    ck_assert_int_eq(xmlGetLineNo(tree->children->last), 70001);
    text[strlen(text) - 1] = '\0';
    faults(text, "line 70001: ");
}

TEST(markup_may_straddle_the_pieces_that_libxml2_reads)
{
    for (int blanks = 3980; blanks < 4010; blanks++) {
        g_autofree char *text = g_strdup_printf("<a><?p %*s?><b>1</b><?q?></a>", blanks, "");
        check_field(&xml_format, text, "/a/b", "1/");
    }
}

TEST(paths_ignore_namespaces)
{
    const char *file = "<N xmlns='n' xmlns:p='p' id='0'><p:Ship p:id='1'><Name> "
                       "A&amp;<![CDATA[B]]>\n</Name></p:Ship>"
                       "<Tow><Ship id='2'><Name>C</Name><id>3</id></Ship></Tow></N>";
    check_field(&xml_format, file, "/N/Ship/@id", "1/");
    check_field(&xml_format, file, "//Ship/Name", "A&B/C/");
    check_field(&xml_format, file, "//@id", "0/1/2/");
    check_field(&xml_format, file, "//N/@id", "0/");
    check_field(&xml_format, file, "//id", "3/");
    check_field(&xml_format, file, "/Ship/Name", "");
    check_field(&xml_format, file, "/M/N", "");
    check_field(&xml_format, file, "//M/N", "");
    const char *const wrong[] = {"",     "/",     "//",   "N",       "/N/",
                                 "/@id", "/N//a", "/p:N", "/N/@a/b", "/N[1]"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        ck_assert_msg(!xml_format.check_path(wrong[i], NULL), "%s", wrong[i]);
}

static void append_document(GString *out, GRand *random)
{
    static const char *const fillers[] = {
        "text > ]] ",
        "<a/>",
        "<b x='/>' y=\"'>\" />",
        "<!-- </a> - > <?xml ?> -->",
        "<!---->",
        "<![CDATA[</a>]>]]]]>",
        "<?xm </a> > ?\?>",
        "<?xmlx?>",
        "<a\n></a\n>",
        "<aa>é</aa>",
    };
    g_string_append(out, g_rand_boolean(random) ? HEAD "<!--<a>--><a>" : "<a x='/'>");
    for (int left = g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 12)); left; left--)
        g_string_append(out, fillers[g_rand_int_range(random, 0, G_N_ELEMENTS(fillers))]);
    g_string_append(out, "</a>");
}

TEST(a_stream_split_anywhere_reads_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 30; round++) {
        g_autoptr(GString) file = g_string_new(NULL);
        g_autoptr(GString) expected = g_string_new(NULL);
        for (int i = 0; i < 8; i++) {
            size_t start = file->len;
            append_document(file, random);
            g_string_append_printf(expected, "%s/", file->str + start);
        }
        check_cuts(&xml_format, span_of_string(file), expected->str);
        g_autoptr(GString) wide = as_utf16(span_of(BOM), round % 2);
        g_autoptr(GString) body = as_utf16(span_of_string(file), round % 2);
        string_append_span(wide, span_of_string(body));
        check_cuts(&xml_format, span_of_string(wide), expected->str);

        g_autoptr(GString) streamed = g_string_new(NULL);
        XmlCutter cutter = {0};
        for (size_t at = 0, used; at < file->len; at += used) {
            size_t size = (size_t)g_rand_int_range(random, 1, 9);
            XmlCut cut = xml_cut(&cutter, (Span){file->str + at, MIN(size, file->len - at)}, &used);
            g_assert_false(cutter.broken);
            string_append_span(streamed, (Span){file->str + at, used});
            if (cut == XML_CUT_END) {
                g_string_append_c(streamed, '/');
                cutter = (XmlCutter){0};
            }
        }
        ck_assert(g_string_equal(streamed, expected));
    }
}
