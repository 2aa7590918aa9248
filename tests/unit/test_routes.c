#include "format/xml_format.h"
#include "transform/question.h"
#include "transform/routes.h"

#include "unit.h"

TEST(a_route_splits_at_its_last_arrow)
{
    Span condition;
    g_autoptr(GPtrArray) folders = route_split(span_of("A = x->y  ->a b , c,"), &condition, NULL);
    ck_assert(span_is(condition, "A = x->y"));
    ck_assert_uint_eq(folders->len, 2);
    ck_assert_str_eq(folders->pdata[0], "a b");
    ck_assert_str_eq(folders->pdata[1], "c");

    g_autoptr(GPtrArray) none = route_split(span_of("* -> DROP"), NULL, NULL);
    ck_assert_uint_eq(none->len, 0);
}

TEST(a_question_leaves_the_namespaces_as_they_were)
{
    g_autoptr(Message) message =
        message_new(&xml_format, g_string_new("<a xmlns='urn:a' xml:lang='nl'><b/></a>"));
    xmlDoc *tree = message_tree(message, NULL);
    Question *question = question_new("/a/b[lang('nl')][namespace-uri() = 'urn:a']", NULL);
    Witness *witness = witness_new(tree, message->text->len);
    bool yes = false;
    ck_assert(question_ask(question, witness, &yes, NULL) && yes);
    witness_free(witness);
    question_free(question);
    ck_assert_str_eq((const char *)xmlDocGetRootElement(tree)->children->ns->href, "urn:a");
}

TEST(a_question_that_takes_too_long_has_no_answer)
{
    GString *text = g_string_new("<a>");
    for (int i = 0; i < 1000; i++)
        g_string_append(text, "<b/>");
    g_autoptr(Message) message = message_new(&xml_format, g_string_append(text, "</a>"));
    Question *question = question_new("//b[count(//b[count(//b) = 0]) > 0]", NULL);
    Witness *witness = witness_new(message_tree(message, NULL), text->len);
    g_autoptr(GError) error = NULL;
    bool yes = false;
    ck_assert(!question_ask(question, witness, &yes, &error));
    ck_assert_ptr_nonnull(strstr(error->message, "limit"));
    witness_free(witness);
    question_free(question);
}
