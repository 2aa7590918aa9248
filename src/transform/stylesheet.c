#include "transform/stylesheet.h"

#include "format/xml_format.h"
#include "format/xml_parse.h"
#include "transform/leash.h"
#include "transform/result.h"

#include <libxml/uri.h>
#include <libxslt/imports.h>
#include <libxslt/transform.h>
#include <libxslt/xsltutils.h>

struct Stylesheet {
    char *name;
    Shelf *shelf;
    Output output;
};

void stylesheet_free(Stylesheet *stylesheet)
{
    xsltFreeStylesheet(stylesheet->output.style);
    g_free(stylesheet->name);
    g_free(stylesheet);
}

/* A table that document() names outright is read now. So a missing one stops the folder instead of
 * rejecting every message, and one that is half saved is never used. */
static void read_tables(const xmlAttr *attribute, const GRegex *call)
{
    const xmlNode *value = attribute->children;
    if (!value || !value->content)
        return;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(call, (const char *)value->content, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 2);
        xmlChar *base = xmlNodeGetBase(attribute->doc, attribute->parent);
        xmlChar *address = xmlBuildURI(BAD_CAST name, base);
        g_autoptr(xmlDoc) table =
            xmlReadFile(address ? (char *)address : name, NULL, XSLT_PARSE_OPTIONS);
        if (!table)
            sandbox_complain(attribute->parent, "document() names a file that cannot be read");
        xmlFree(address);
        xmlFree(base);
    }
}

/* libxslt would find out only on reaching it. */
static bool is_unknown_instruction(const xmlNode *node)
{
    static const char known[] =
        " apply-imports apply-templates attribute attribute-set call-template choose comment copy"
        " copy-of decimal-format document element fallback for-each if import include key message"
        " namespace-alias number otherwise output param preserve-space processing-instruction sort"
        " strip-space stylesheet template text transform value-of variable when with-param ";
    if (!IS_XSLT_ELEM(node))
        return false;
    g_autofree char *word = g_strdup_printf(" %s ", node->name);
    return !strstr(known, word);
}

static void survey_file(xmlDoc *file, const GRegex *call)
{
    for (xmlNode *node = xmlDocGetRootElement(file); node; node = xml_next_element(node)) {
        if (is_unknown_instruction(node))
            sandbox_complain(node, "XSLT 1.0 has no such element");
        for (const xmlAttr *each = node->properties; each; each = each->next)
            read_tables(each, call);
    }
}

/* Complains to the sandbox. */
static void survey_files(xsltStylesheet *style)
{
    g_autoptr(GRegex) call =
        g_regex_new("(?<![\\w.:-])document\\s*\\(\\s*(['\"])([^'\"#]+)\\1\\s*\\)", 0, 0, NULL);
    for (; style; style = xsltNextImport(style)) {
        if (style->forwards_compatible)
            sandbox_complain(xmlDocGetRootElement(style->doc),
                             "it asks for a later XSLT than smm has; if it needs no more, write "
                             "version=\"1.0\"");
        survey_file(style->doc, call);
        for (const xsltDocument *included = style->docList; included; included = included->next)
            survey_file(included->doc, call);
    }
}

static bool compile(Stylesheet *stylesheet, const char *name, GError **error)
{
    g_auto(Sandbox) sandbox;
    sandbox_enter(&sandbox, stylesheet->shelf);
    g_autofree char *address = shelf_address(stylesheet->shelf, name);
    Output *output = &stylesheet->output;
    output->style = xsltParseStylesheetFile(BAD_CAST address);
    bool compiled = output->style && output->style->errors == 0;
    if (compiled)
        survey_files(output->style);
    if (compiled && !sandbox_complaint(&sandbox))
        return output_check(output, error);
    g_autofree char *account = sandbox_account(&sandbox);
    return fail(error, "cannot be used: %s", account);
}

Stylesheet *stylesheet_new(Shelf *shelf, const char *name, size_t largest, GError **error)
{
    Stylesheet *stylesheet = g_new(Stylesheet, 1);
    *stylesheet = (Stylesheet){one_line(name), shelf, {.largest = largest}};
    if (!compile(stylesheet, name, error))
        g_clear_pointer(&stylesheet, stylesheet_free);
    return stylesheet;
}

typedef struct {
    Sandbox sandbox;
    xsltTransformContext *context;
    char *said; /* by the latest xsl:message */
    bool erred;
} Run;

/* Errors and xsl:message come the same way, but an error first changes the state. */
G_GNUC_PRINTF(2, 3) static void hear(void *data, const char *format, ...)
{
    Run *run = data;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (run->context->state != XSLT_STATE_OK) {
        run->erred |= run->context->state == XSLT_STATE_ERROR || !run->said;
        sandbox_note(&run->sandbox, text);
    } else if (!g_str_equal(format, "\n")) {
        g_free(run->said);
        run->said = g_steal_pointer(&text);
    }
}

static bool judge(Run *run, const Leash *leash, bool has_result, char **detail, GError **error)
{
    if (!leash_check(leash, run->sandbox.loose->str, error))
        return false;
    bool erred = run->erred || sandbox_complaint(&run->sandbox);
    if (has_result && !erred)
        return true;
    if (!erred && run->context->state == XSLT_STATE_STOPPED) {
        *detail = run->said && *run->said ? one_line(run->said) : NULL;
        return fail(error, "refuses it");
    }
    *detail = sandbox_account(&run->sandbox);
    return fail(error, "fails on it");
}

static xmlDoc *transform(const Stylesheet *stylesheet, Message *message, char **detail,
                         GError **error)
{
    xsltStylesheet *style = stylesheet->output.style;
    Run run = {0};
    sandbox_enter(&run.sandbox, stylesheet->shelf);
    run.context = xsltNewTransformContext(style, message->tree);
    if (!run.context)
        g_error("out of memory");
    xsltSetTransformErrorFunc(run.context, &run, hear);

    Leash leash;
    leash_put_on(&leash, run.context, message->text->len);
    xmlDoc *result = xsltApplyStylesheetUser(style, message->tree, NULL, NULL, NULL, run.context);
    leash_take_off();

    if (!judge(&run, &leash, result != NULL, detail, error))
        g_clear_pointer(&result, xmlFreeDoc);
    xsltFreeTransformContext(run.context);
    sandbox_leave(&run.sandbox);
    g_free(run.said);
    return result;
}

static void inherit(char **label, const char *original)
{
    if (!**label) {
        g_free(*label);
        *label = g_strdup(original);
    }
}

Message *stylesheet_apply(const Stylesheet *stylesheet, Message *message, char **detail,
                          GError **error)
{
    if (!message_tree(message, error))
        return NULL;
    xmlDoc *tree = transform(stylesheet, message, detail, error);
    message_drop_tree(message);
    Message *result = tree ? result_to_message(&stylesheet->output, tree, error) : NULL;
    if (!result) {
        g_prefix_error(error, "the stylesheet %s ", stylesheet->name);
        return NULL;
    }
    /* An acknowledgement is matched to an id that the text really has. */
    if (!result->format->xml_root)
        inherit(&result->control_id, message->control_id);
    inherit(&result->ordering_key, message->ordering_key);
    return result;
}
