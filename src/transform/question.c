#include "transform/question.h"

#include "format/xml_format.h"
#include "transform/sandbox.h"

#include <libxml/xpathInternals.h>

/* From 2.14 on, libxml2 lets nothing replace a standard function, so calls are renamed to this. */
#define OWN_NAMESPACE_URI "smm-namespace-uri"

struct Question {
    xmlXPathCompExpr *compiled;
};

struct Witness {
    xmlXPathContext *context;
};

static const char *bare_prefix(const xmlNs *namespace)
{
    return namespace ? (const char *)namespace->prefix : NULL;
}

/* An attribute starts as a node does. xml:lang keeps its namespace, which lang() needs. */
static void swap_namespace(xmlNode *node)
{
    if (g_strcmp0(bare_prefix(node->ns), "xml") == 0)
        return;
    xmlNs *hidden = node->_private;
    node->_private = node->ns;
    node->ns = hidden;
}

static void swap_namespaces(xmlDoc *tree)
{
    for (xmlNode *node = xmlDocGetRootElement(tree); node;) {
        swap_namespace(node);
        for (xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
            swap_namespace((xmlNode *)attribute);
        node = xml_next_element(node);
    }
}

static void namespace_uri(xmlXPathParserContext *parser, int count)
{
    xmlNode *node = parser->context->node;
    if (count > 0 && parser->value && parser->value->type == XPATH_NODESET)
        node = xmlXPathNodeSetItem(parser->value->nodesetval, 0);
    bool may_hide = node && (node->type == XML_ELEMENT_NODE || node->type == XML_ATTRIBUTE_NODE);
    if (may_hide)
        swap_namespace(node);
    xmlXPathNamespaceURIFunction(parser, count);
    if (may_hide)
        swap_namespace(node);
}

Witness *witness_new(xmlDoc *tree, size_t size)
{
    swap_namespaces(tree);
    xmlXPathContext *context = xmlXPathNewContext(tree);
    context->opLimit = most_steps(size);
    xmlXPathRegisterFunc(context, BAD_CAST OWN_NAMESPACE_URI, namespace_uri);
    return g_memdup2(&(Witness){context}, sizeof(Witness));
}

void witness_free(Witness *witness)
{
    swap_namespaces(witness->context->doc);
    xmlXPathFreeContext(witness->context);
    g_free(witness);
}

bool question_ask(const Question *question, Witness *witness, bool *yes, GError **error)
{
    g_auto(Sandbox) sandbox;
    sandbox_enter(&sandbox, NULL);
    xmlXPathContext *context = witness->context;
    context->node = (xmlNode *)context->doc;
    context->contextSize = context->proximityPosition = 1;
    int answer = xmlXPathCompiledEvalToBoolean(question->compiled, context);
    *yes = answer > 0;
    return (answer >= 0 && !sandbox_complaint(&sandbox)) ||
           fail(error, "has an XPath that fails: %s", sandbox_cause(&sandbox));
}

/* libxml2 finds an unknown function only on calling it. */
static bool check_functions(const char *expression, xmlXPathContext *context, GError **error)
{
    static const char *const others[] = {
        "and", "or", "div", "mod", "node", "text", "comment", "processing-instruction", NULL};
    g_autoptr(GRegex) call =
        g_regex_new("'[^']*'|\"[^\"]*\"|([A-Za-z_][\\w.-]*+(?::[\\w.-]++)?)\\s*\\(", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(call, expression, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (name && *name && !g_strv_contains(others, name) &&
            !xmlXPathFunctionLookup(context, BAD_CAST name))
            return fail(error, "has an XPath that calls %.200s(), which XPath 1.0 lacks", name);
    }
    return true;
}

static bool compile(Question *question, const char *expression, xmlXPathContext *context,
                    GError **error)
{
    g_auto(Sandbox) sandbox;
    sandbox_enter(&sandbox, NULL);
    context->flags = XML_XPATH_CHECKNS | XML_XPATH_NOVAR;
    g_autoptr(GRegex) call = g_regex_new("('[^']*'|\"[^\"]*\")(*SKIP)(*FAIL)|namespace-uri\\s*\\(",
                                         G_REGEX_RAW, 0, NULL);
    g_autofree char *renamed =
        g_regex_replace_literal(call, expression, -1, 0, OWN_NAMESPACE_URI "(", 0, NULL);
    /* Without the brackets, a plain path is compiled another way, which checks less. */
    g_autofree char *whole = g_strconcat("(", renamed, ")", NULL);
    xmlXPathFreeCompExpr(xmlXPathCtxtCompile(context, BAD_CAST expression));
    question->compiled = xmlXPathCtxtCompile(context, BAD_CAST whole);
    if (context->lastError.code == XML_XPATH_UNDEF_PREFIX_ERROR)
        return fail(error, "has an XPath with a prefix; leave it out, since a name matches in any "
                           "namespace");
    if (!question->compiled || sandbox_complaint(&sandbox))
        return fail(error, "has a faulty XPath: %s", sandbox_cause(&sandbox));
    return check_functions(expression, context, error);
}

Question *question_new(const char *expression, GError **error)
{
    Question *question = g_new0(Question, 1);
    xmlXPathContext *context = xmlXPathNewContext(NULL);
    if (!compile(question, expression, context, error))
        g_clear_pointer(&question, question_free);
    xmlXPathFreeContext(context);
    return question;
}

void question_free(Question *question)
{
    xmlXPathFreeCompExpr(question->compiled);
    g_free(question);
}
