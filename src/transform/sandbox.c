#include "transform/sandbox.h"

#include "format/xml_parse.h"

#include <libexslt/exslt.h>
#include <libxml/parserInternals.h>
#include <libxml/xmlschemastypes.h>
#include <libxslt/security.h>
#include <libxslt/xsltutils.h>
#include <pthread.h>

enum {
    LONGEST_LINE = 1000,
};

static _Thread_local Sandbox *current;

char *one_line(const char *text)
{
    g_autofree char *start = g_strndup(text, strnlen(text, LONGEST_LINE));
    g_autoptr(GString) line = g_string_new(NULL);
    for (char *rest = start, *word; (word = strsep(&rest, " \t\r\n"));)
        if (*word)
            g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    return text_printable(line->str);
}

char *shelf_address(const Shelf *shelf, const char *path)
{
    g_autofree char *full = g_canonicalize_filename(path, shelf->folder);
    return g_filename_to_uri(full, NULL, NULL);
}

/* People know a file by its place in the folder. */
static char *with_short_names(const Sandbox *sandbox, const char *text)
{
    g_autoptr(GString) shown = g_string_new(text);
    if (sandbox->shelf) {
        g_autofree char *folder = shelf_address(sandbox->shelf, ".");
        g_autofree char *prefix = g_strconcat(folder, "/", NULL);
        g_string_replace(shown, prefix, "", 0);
    }
    return one_line(shown->str);
}

/* Anything else could be a password or a key, taken in as an entity. */
static bool starts_as_xml(GBytes *bytes)
{
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    size_t at = 0;
    while (at < size && strchr(" \t\r\n\xEF\xBB\xBF\xFE\xFF", text[at]))
        at++;
    return at < size && text[at] == '<';
}

static GBytes *read_address(Shelf *shelf, const char *address, GError **error)
{
    g_autofree char *path = g_filename_from_uri(address, NULL, NULL);
    if (!path) {
        fail(error, "is no file in the connection's folder, and smm fetches nothing; save a copy "
                    "there, and name that");
        return NULL;
    }
    GBytes *bytes = shelf->read(shelf, path, error);
    if (bytes && !starts_as_xml(bytes)) {
        fail(error, "is not XML: it does not start with <");
        g_clear_pointer(&bytes, g_bytes_unref);
    }
    return bytes;
}

static xmlParserInput *load(const char *address, G_GNUC_UNUSED const char *id,
                            xmlParserCtxt *parser)
{
    if (!current || !current->shelf || !address)
        return NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = read_address(current->shelf, address, &error);
    if (!bytes) {
        g_autofree char *name = with_short_names(current, address);
        if (!current->refusal)
            current->refusal = g_strdup_printf("%s %s", name, error->message);
        return NULL;
    }
    xmlParserInputBuffer *buffer = xmlParserInputBufferCreateMem(
        g_bytes_get_data(bytes, NULL), (int)g_bytes_get_size(bytes), XML_CHAR_ENCODING_NONE);
    xmlParserInput *input = xmlNewIOInputStream(parser, buffer, XML_CHAR_ENCODING_NONE);
    input->filename = (char *)xmlStrdup(BAD_CAST address);
    return input;
}

/* The loader is not told who asks for a file; the error that follows its refusal says so. */
static void locate_refusal(Sandbox *sandbox, const char *file, int line)
{
    if (!sandbox->refusal || sandbox->refusal_located || !file || line <= 0)
        return;
    g_autofree char *refusal = sandbox->refusal;
    g_autofree char *name = with_short_names(sandbox, file);
    sandbox->refusal = g_strdup_printf("%s:%d: %s", name, line, refusal);
    sandbox->refusal_located = true;
}

static void note_error(void *data, XmlProblem *error)
{
    Sandbox *sandbox = data;
    locate_refusal(sandbox, error->file, error->line);
    if (error->level < XML_ERR_ERROR || sandbox->complaint || !error->message)
        return;
    g_autofree char *text =
        error->file ? g_strdup_printf("%s:%d: %s", error->file, error->line, error->message)
                    : g_strdup(error->message);
    sandbox->complaint = with_short_names(sandbox, text);
    sandbox->located = error->file != NULL;
}

void sandbox_complain(const xmlNode *node, const char *cause)
{
    note_error(current, &(xmlError){.level = XML_ERR_ERROR,
                                    .message = (char *)cause,
                                    .file = (char *)node->doc->URL,
                                    .line = (int)xmlGetLineNo(node)});
}

void sandbox_note(Sandbox *sandbox, const char *text)
{
    if (sandbox->loose->len < LONGEST_LINE)
        g_string_append(sandbox->loose, text);
}

G_GNUC_PRINTF(2, 3) static void note_piece(G_GNUC_UNUSED void *data, const char *format, ...)
{
    if (!current)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sandbox_note(current, text);
}

static void set_up(void)
{
    xmlInitParser();
    xmlSchemaInitTypes();
    xsltInit();
    exsltRegisterAll();
    xmlSetExternalEntityLoader(load);
    xsltSetGenericErrorFunc(NULL, note_piece);

    xsltSecurityPrefs *limits = xsltNewSecurityPrefs();
    xsltSetSecurityPrefs(limits, XSLT_SECPREF_WRITE_FILE, xsltSecurityForbid);
    xsltSetSecurityPrefs(limits, XSLT_SECPREF_CREATE_DIRECTORY, xsltSecurityForbid);
    xsltSetSecurityPrefs(limits, XSLT_SECPREF_WRITE_NETWORK, xsltSecurityForbid);
    xsltSetDefaultSecurityPrefs(limits);
}

void sandbox_enter(Sandbox *sandbox, Shelf *shelf)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    *sandbox = (Sandbox){.shelf = shelf,
                         .loose = g_string_new(NULL),
                         .outer_handler = xmlStructuredError,
                         .outer_data = xmlStructuredErrorContext,
                         .outer_printer = xmlGenericError,
                         .outer_printer_data = xmlGenericErrorContext};
    xmlSetStructuredErrorFunc(sandbox, note_error);
    xmlSetGenericErrorFunc(NULL, note_piece);
    current = sandbox;
}

void sandbox_leave(Sandbox *sandbox)
{
    current = NULL;
    xmlSetStructuredErrorFunc(sandbox->outer_data, sandbox->outer_handler);
    xmlSetGenericErrorFunc(sandbox->outer_printer_data, sandbox->outer_printer);
    g_free(sandbox->refusal);
    g_free(sandbox->complaint);
    string_free(sandbox->loose);
}

const char *sandbox_complaint(Sandbox *sandbox)
{
    return sandbox->refusal ? sandbox->refusal : sandbox->complaint;
}

const char *sandbox_cause(Sandbox *sandbox)
{
    const char *cause = sandbox_complaint(sandbox);
    return cause ? cause : "the cause is not known";
}

/* libxslt gives the place on one line and the cause on the next, and then the consequences. */
char *sandbox_account(Sandbox *sandbox)
{
    g_autoptr(GRegex) first =
        g_regex_new("error: file (\\S+)(?: line (\\d+))?.*\\n(.*)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool has_place = g_regex_match(first, sandbox->loose->str, 0, &match);
    if (has_place) {
        g_autofree char *file = g_match_info_fetch(match, 1);
        g_autofree char *line = g_match_info_fetch(match, 2);
        locate_refusal(sandbox, file, (int)g_ascii_strtoll(line, NULL, 10));
    }
    if (sandbox->refusal || sandbox->located || sandbox->loose->len == 0)
        return g_strdup(sandbox_cause(sandbox));
    g_autofree char *said = has_place ? g_match_info_expand_references(match, "\\1:\\2: \\3", NULL)
                                      : g_strdup(sandbox->loose->str);
    g_autofree char *whole = sandbox->complaint
                                 ? g_strdup_printf("%s (%s)", said, sandbox->complaint)
                                 : g_steal_pointer(&said);
    return with_short_names(sandbox, whole);
}
