/* The bare loop: reads, validates, transforms and writes each file, with no sync, and prints the
 * seconds that took. Compiling the schema and the stylesheet is not timed. */
#include <err.h>
#include <glib.h>
#include <libxml/xmlschemas.h>
#include <libxslt/transform.h>
#include <libxslt/xsltutils.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(EXIT_FAILURE, "usage: bare-xslt SCHEMA STYLESHEET TO_FOLDER FILE...");
    xmlSchema *schema = xmlSchemaParse(xmlSchemaNewParserCtxt(argv[1]));
    xsltStylesheet *stylesheet = xsltParseStylesheetFile(BAD_CAST argv[2]);
    if (!schema || !stylesheet)
        errx(EXIT_FAILURE, "cannot compile %s", schema ? argv[2] : argv[1]);
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema);

    int64_t start = g_get_monotonic_time();
    for (int i = 4; i < argc; i++) {
        xmlDoc *document = xmlReadFile(argv[i], NULL, XML_PARSE_NONET);
        if (!document || xmlSchemaValidateDoc(validator, document) != 0)
            errx(EXIT_FAILURE, "%s is not valid", argv[i]);
        xmlDoc *result = xsltApplyStylesheet(stylesheet, document, NULL);
        g_autofree char *name = g_path_get_basename(argv[i]);
        g_autofree char *path = g_build_filename(argv[3], name, NULL);
        if (!result || xsltSaveResultToFilename(path, result, stylesheet, 0) < 0)
            errx(EXIT_FAILURE, "cannot make %s", path);
        xmlFreeDoc(result);
        xmlFreeDoc(document);
    }
    printf("%.6f\n", (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    return EXIT_SUCCESS;
}
